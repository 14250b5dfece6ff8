"""The model settings of `quadlearn fit`. The command line makes its flags from these fields."""

import csv
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from quadlearn.io.options import ColumnOptions
from quadlearn.optim.problem.losses import LOSSES, loss_class

if TYPE_CHECKING:
    from quadlearn.io.table import Origin, Table

    LossName = str
else:
    LossName = Literal[tuple(LOSSES)]


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """Settings to pin; a search chooses the rest.

    Parameters
    ----------
    curves
        The GAM, or with --no-curves the plain one. The default is the GAM, unless another
        flag or the table is one for the plain model.
    smoothing
        The strength of the curves' penalty.
    interactions
        A term that the GAM is to have, such as age:city, or a column that may interact. Repeat it
        for several. By default all columns may.
    max_interactions
        The most terms of two or three columns that the GAM may have.
    increasing
        A column whose rise may never lower the prediction, or the chance of the --positive class.
    decreasing
        A column whose rise may never raise the prediction.
    cyclic
        COLUMN=PERIOD, such as hour=24, for a number that repeats. Dates need none.
    special
        COLUMN=VALUES, such as months=-7,-8: codes that each get a score of their own.
    bins
        Make numbers step functions. 8 gives each at most 8 bins, income=6 does so for one column,
        and age=25,40 gives its cuts. A single cut needs a comma after it.
    ordered
        COLUMN=LEVELS, such as size=S,M,L, from lowest to highest.
    penalty
        The nuclear norm keeps few directions; the Frobenius norm is the quadratic kernel's.
    alpha
        The penalty's strength, or 'auto'. Without --curves, it turns the search off.
    radius
        A limit on the norm, in place of a penalty. Turns the search off.
    loss
        By default logistic; for regression squared_error, or poisson if that predicts a skewed,
        positive target better or there is an --exposure.
    quantile
        Predict this quantile, such as 0.9, and not the mean.
    power
        The Tweedie loss's power, from 1 (Poisson) to 2 (gamma). The default is 1.5.
    degree
        1 is a linear model. Degrees 3 and 4 turn the search off. With --curves, 1 is the curves
        alone, and 3 or auto adds the terms of three columns that pay.
    rank
        Keep this many directions for each output, and refit them.
    whitening
        How far to decorrelate the columns, from 0 (only standardise) to 1 (fully).
    components
        Fit on this many leading axes, or on those that hold a share of the variance, such as 0.9.
        "all" keeps every axis. By default the search chooses, for 100 columns or more.
    class_weight
        Give every class the same total weight.
    tol
        The relative duality gap at which a fit stops.
    search
        With --no-search, one model is fitted, with defaults for whatever is not pinned.
    max_time
        Seconds after which the search stops trying more settings.
    jobs
        Cores for the search; -1 is all of them.
    """

    curves: bool | None = None
    smoothing: float | None = None
    interactions: tuple[str, ...] | None = None
    max_interactions: int | None = None
    increasing: tuple[str, ...] | None = None
    decreasing: tuple[str, ...] | None = None
    cyclic: tuple[str, ...] | None = None
    special: tuple[str, ...] | None = None
    bins: tuple[str, ...] | None = None
    ordered: tuple[str, ...] | None = None
    penalty: Literal["nuclear", "frobenius"] | None = None
    alpha: str | None = None
    radius: float | None = None
    loss: LossName | None = None
    quantile: float | None = None
    power: float | None = None
    degree: int | Literal["auto"] | None = None
    rank: int | None = None
    whitening: float | None = None
    components: str | None = None
    class_weight: Literal["balanced"] | None = None
    tol: float | None = None
    search: bool | None = None
    max_time: float | None = None
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.alpha is not None and self.radius is not None:
            raise ValueError("--alpha and --radius are two forms of one setting; give only one.")
        if self.degree not in (None, 1, 2, 3, 4, "auto"):
            raise ValueError(f"--degree must be 1, 2, 3 or 4, not {self.degree}.")
        if self.whitening is not None and not 0 <= self.whitening <= 1:
            raise ValueError(f"--whitening must be between 0 and 1, not {self.whitening}.")
        _ = self.n_components
        positive = {"alpha": self.strength, "radius": self.radius, "rank": self.rank}
        for flag, value in (
            positive | {"smoothing": self.smoothing, "tol": self.tol, "max-time": self.max_time}
        ).items():
            if value is not None and not 0 < value < float("inf"):
                raise ValueError(f"--{flag} must be a positive number, not {value}.")
        if self.max_interactions is not None and self.max_interactions < 0:
            raise ValueError(f"--max-interactions must be 0 or more, not {self.max_interactions}.")
        if self.quantile is not None and not 0 < self.quantile < 1:
            raise ValueError(f"--quantile must be between 0 and 1, not {self.quantile}.")
        if self.power is not None and not 1 <= self.power <= 2:
            raise ValueError(f"--power must be from 1 to 2, not {self.power}.")

    def with_columns(self, columns: ColumnOptions) -> "tuple[ModelOptions, ColumnOptions]":
        """The loss that other flags imply, and the task that it does."""
        loss = self.loss
        for flag, implied in (("quantile", "quantile"), ("power", "tweedie")):
            if getattr(self, flag) is not None and (loss := loss or implied) != implied:
                raise ValueError(f"--{flag} is for --loss {implied}, not {loss}.")
        if columns.exposure is not None and loss_class(loss := loss or "poisson").link != "log":
            raise ValueError(f"--exposure needs --loss poisson, gamma or tweedie, not {loss}.")
        if loss is not None and (loss == "quantile" or loss_class(loss).link == "log"):
            columns = replace(columns, task=columns.task or "regression")
        return replace(self, loss=loss), columns

    def shapes(self, date_order: str | None) -> dict[str, Any]:
        """The GAM's settings that decide its columns."""
        if both := set(self.increasing or ()) & set(self.decreasing or ()):
            raise ValueError(f"--increasing and --decreasing both name {min(both)!r}.")
        trends = dict.fromkeys(self.increasing or (), 1) | dict.fromkeys(self.decreasing or (), -1)
        counts = [item for item in self.bins or () if item.isdecimal()]
        named = [item for item in self.bins or () if not item.isdecimal()]
        bins = _by_column("--bins", "8, income=6 or age=25,40", named, _count_or_cuts)
        usual = int(counts[-1]) if counts else None
        return {
            "monotonic": trends or None,
            "cyclic": _by_column("--cyclic", "COLUMN=PERIOD, such as hour=24", self.cyclic, float),
            "special": _by_column(
                "--special", "COLUMN=VALUES, such as months=-7,-8", self.special, _numbers
            ),
            "bins": {None: usual, **bins} if bins and usual is not None else bins or usual,
            "ordered": _by_column(
                "--ordered", "COLUMN=LEVELS, such as size=S,M,L", self.ordered, _levels
            ),
            "date_order": date_order,
        }

    def speaking_of(
        self, classes: Any, positive: Any, origin: "Origin", notes: list[str]
    ) -> "ModelOptions":
        """A GAM's one score is the second class's, so constraints on the first are turned round."""
        from quadlearn.io.targets import find_class
        from quadlearn.io.text import quoted

        if len(classes) != 2 or not (self.increasing or self.decreasing or origin.offset):
            return self
        place = 1 if positive is None else find_class(classes, positive)
        other = " Name the other class with --positive." * (positive is None)
        label = quoted(classes.tolist()[place])
        if self.increasing or self.decreasing:
            notes.append(f"The constraints speak of the chance of {label}.{other}")
        if origin.offset:
            notes.append(f"The offset is added to the log odds of {label}.{other}")
        return (
            self if place else replace(self, increasing=self.decreasing, decreasing=self.increasing)
        )

    def check_targets(self, table: "Table", target: str, y: Any) -> None:
        check_quantities(table, target, y, self.loss, self.power)

    @property
    def strength(self) -> float | None:
        """`alpha` as a number, unless it is absent or 'auto'."""
        try:
            return None if self.alpha is None or self.alpha == "auto" else float(self.alpha)
        except ValueError:
            raise ValueError(f"--alpha must be a number or auto, not {self.alpha!r}.") from None

    @property
    def n_components(self) -> float | None:
        """`components` as a count or a share, unless it is absent or 'all'."""
        if self.components is None or self.components == "all":
            return None
        with suppress(ValueError):
            if (number := float(self.components)) > 0 and (number < 1 or self.components.isdigit()):
                return number if number < 1 else int(number)
        raise ValueError(
            f"--components must be a count, a share under 1, or all, not {self.components!r}."
        )

    def wants_curves(self) -> bool | None:
        """Whether the flags ask for the GAM; None if they leave it open."""
        only_plain = {
            "--no-curves": self.curves is False,
            "--radius": self.radius is not None,
            "--whitening": self.whitening is not None,
            "--components": self.components is not None,
            "--rank": self.rank is not None,
            "--no-search": self.search is False,
            f"--loss {self.loss}": self.loss is not None and not loss_class(self.loss).takes_curves,
        }
        only_gam = {
            "--curves": self.curves,
            "--smoothing": self.smoothing,
            "--interactions": self.interactions,
            "--max-interactions": self.max_interactions is not None,
            "--increasing": self.increasing,
            "--decreasing": self.decreasing,
            "--cyclic": self.cyclic,
            "--special": self.special,
            "--bins": self.bins,
            "--ordered": self.ordered,
            "--degree auto": self.degree == "auto",
        }
        plain, gam = (
            next((flag for flag, given in flags.items() if given), None)
            for flags in (only_plain, only_gam)
        )
        if plain and gam:
            raise ValueError(f"{gam} is for the GAM, and {plain} for the plain one.")
        if gam:
            return True
        margins = (
            self.loss is not None
            and loss_class(self.loss).classifies
            and not loss_class(self.loss).has_probabilities
        )
        return False if plain or margins or self.penalty or self.alpha or self.degree else None

    def searches(self, *, streamed: bool = False) -> bool:
        """Whether to run the search. Flags that contradict the answer are an error."""
        against = {
            "--no-search": self.search is False,
            "--alpha": self.alpha is not None,
            "--radius": self.radius is not None,
            f"--degree {self.degree}": self.degree in (3, 4),
            "a fit in row blocks (--out-of-core, --scheduler, or a large file)": streamed,
        }
        needing = {"--search": self.search, "--max-time": self.max_time, "--jobs": self.jobs}
        reason = next((flag for flag, given in against.items() if given), None)
        wish = next((flag for flag, given in needing.items() if given), None)
        if reason and wish:
            raise ValueError(f"{wish} is for the search, and {reason} turns the search off.")
        return reason is None


def _by_column(
    flag: str, form: str, items: Any, read: Callable[[str], Any]
) -> dict[str, Any] | None:
    found: dict[str, Any] = {}
    for item in items or ():
        # A level may hold an equals sign, and a number cannot.
        name, _, text = item.partition("=") if read is _levels else item.rpartition("=")
        try:
            value = read(text) if name and text else float("")
        except ValueError:
            raise ValueError(f"{flag} takes {form}, not {item!r}.") from None
        found[name] = found.get(name, []) + value if flag == "--special" else value
    return found or None


def _numbers(text: str) -> list[float]:
    return list(map(float, text.removesuffix(",").split(",")))


def _count_or_cuts(text: str) -> int | list[float]:
    return int(text) if text.isdecimal() else _numbers(text)


def _levels(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True))


def check_quantities(
    table: "Table", target: str, y: Any, loss: str | None, power: float | None
) -> None:
    """Name the first row whose quantity the loss cannot take."""
    from quadlearn.io.roles import require

    if loss is None or (kind := loss_class(loss)).link != "log" or y.dtype.kind != "f":
        return
    if (refusal := kind.create(1, {"power": power or 1.5}).refused(y)) is not None:
        require(table, target, ~refusal[0], f"with --loss {loss}, a target must be {refusal[1]}")
