"""The model file: a zip of versioned JSON and .npy arrays. Nothing in it is ever executed."""

import json
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from numpy.lib import format as npy
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from quadlearn import __version__
from quadlearn.atomic import StrPath, atomic_write
from quadlearn.bounds.certificate import Certificate
from quadlearn.compat.old_types import OLD_TYPES
from quadlearn.estimators.fitted import has_term_model
from quadlearn.export.file.checks import check_consistent
from quadlearn.export.file.tree import UnknownTypeError, from_tree, to_tree
from quadlearn.export.file.types import TYPES
from quadlearn.io.limits import GIB, check_unpacked_size, require_memory
from quadlearn.io.readers.arrays import read_array

FORMAT = "quadlearn-model"
VERSION = 3
MANIFEST = "model.json"
MAX_MODEL_BYTES = 16 * GIB
MAX_MANIFEST_BYTES = 2**27
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, OSError),
)


class _RefusalError(ValueError):
    """An error whose message is already the whole story."""


def save(model: Any, path: StrPath) -> None:
    """Write a fitted estimator, and its certificate if it has one, to a model file.

    The file holds no pickle. It replaces an existing one only once it is complete.

    Parameters
    ----------
    model : estimator or Certificate
        Any fitted estimator of this library. A certificate stands for the model it is about.
    path : str or path-like
        By convention it ends in `.quad`.

    Examples
    --------
    >>> import tempfile
    >>> from quadlearn import QuadraticClassifier
    >>> model = QuadraticClassifier().fit([[-2.0], [-0.1], [0.1], [2.0]], list("abba"))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/ring.quad")
    ...     load(f"{folder}/ring.quad").predict([[0.0], [3.0]]).tolist()
    ['b', 'a']
    """
    if isinstance(model, Certificate):
        certificate, model = model, model.model
        if getattr(model, "certificate_", None) is not certificate:
            raise ValueError(
                "This certificate's model has been refitted or edited, or is not quadlearn's."
            )
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"save(model, path) takes an estimator, not a {type(model).__name__}.")
    check_is_fitted(model)
    if has_term_model(model):
        model._term_statistics()
    arrays: list[NDArray[Any]] = []
    tree = to_tree(model, arrays)
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "model": tree,
    }
    text = json.dumps(manifest, allow_nan=False).encode()
    if (
        len(text) > MAX_MANIFEST_BYTES
        or len(text) + sum(a.nbytes for a in arrays) > MAX_MODEL_BYTES
    ):
        raise ValueError(
            "This model is past the size limit of a model file, and could not be read."
        )
    # Members are stored uncompressed and undated, so equal models give equal files.
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), text)
        for index, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(_member(index)), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def load(path: StrPath) -> Any:
    """Read a model file written by `save`, in this version or an earlier one.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator
        Of the class that was saved, with identical predictions. A saved certificate is its
        `certificate_`. See `save` for an example.

    Raises
    ------
    ValueError
        If the file is not a model file, is damaged, is too large, or needs a newer version.
    """
    with Path(path).open("rb") as stream:
        if stream.read(4) != b"PK\x03\x04":
            raise ValueError(f"{path} is not a quadlearn model file.")
        try:
            with zipfile.ZipFile(stream) as archive:
                return _read(archive, str(path), Path(path).stat().st_size)
        except _RefusalError as refusal:
            raise ValueError(str(refusal)) from None
        except UnknownTypeError as error:
            raise ValueError(
                f"{path} holds a {error}, which quadlearn {__version__} does not know. "
                "It may come from a newer version: upgrade quadlearn."
            ) from None
        except _DAMAGE as error:
            reason = f"{type(error).__name__}: {str(error)[:200]}"
            raise ValueError(f"{path} is a truncated or damaged model file ({reason}).") from error


def _read(archive: zipfile.ZipFile, name: str, size: int) -> Any:
    if MANIFEST not in archive.namelist():
        raise _RefusalError(f"{name} is a zip archive, but not a quadlearn model file.")
    _check_size(archive, name, size)
    manifest = json.loads(archive.read(MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise _RefusalError(f"{name} is not a quadlearn model file.")
    if manifest["version"] > VERSION:
        raise _RefusalError(
            f"{name} has format version {manifest['version']}, from a newer quadlearn. Version "
            f"{__version__} reads formats up to {VERSION}: upgrade quadlearn."
        )

    @cache
    def array(index: int) -> NDArray[Any]:
        member = archive.getinfo(_member(index))
        with archive.open(member) as stream:
            return read_array(stream, member.file_size, member.filename)

    model = from_tree(manifest["model"], array, TYPES if manifest["version"] > 2 else OLD_TYPES)
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise ValueError("it holds no fitted model") from None
    check_consistent(model)
    return model


def _check_size(archive: zipfile.ZipFile, name: str, size: int) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    try:
        check_unpacked_size(name, size, unpacked, MAX_MODEL_BYTES)
        check_unpacked_size(name, size, archive.getinfo(MANIFEST).file_size, MAX_MANIFEST_BYTES)
        require_memory(unpacked, f"Loading {name}")
    except ValueError as error:
        raise _RefusalError(str(error)) from None


def _member(index: int) -> str:
    return f"arrays/{index:d}.npy"
