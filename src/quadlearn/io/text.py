"""Text cells: when two spellings are the same, and which ones mean missing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from string import ascii_lowercase

_MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "null", "?", "<na>", "nat", "\\n", "#n/a", "#na"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Among words these can be real answers: a class "-", or "none" beside "some".
_MISSING_AMONG_NUMBERS = _MISSING | {"none", "nil", "missing", "unknown", "(blank)", "."}
_MISSING_AMONG_NUMBERS |= {"-", "--", "---", "..", "\N{EN DASH}", "\N{EM DASH}"}
_MISSING_AMONG_NUMBERS |= {f".{tag}" for tag in f"{ascii_lowercase}_"}  # Stata's and SAS's.

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff"))
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2212", "''\"\"--")
_DECIMAL = re.compile(r"(-?\d+)[.,](\d+)")
_PLUS = re.compile(r"\+\d+(?:[.,]\d+)?")
MILLI_OR_MEGA = re.compile(r"\d\.? ?([mM](?:Wh?|Hz|V|A|Pa|J))$")
"""Only a capital tells these units apart, so they keep it. Any other spelling may mean either."""


class Assumed(str):
    """A note of something that may not be what the user meant. Python warns of these."""

    __slots__ = ()


def tidy(text: str) -> str:
    """Drop outer and repeated spaces, and compose accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def fold(text: str, *, case_sensitive: bool = False) -> str:
    """Remove the differences of typography, and by default of case, from tidy text."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_STRAIGHT)
    return text if case_sensitive else text.casefold()


def category_key(text: str, *, case_sensitive: bool) -> str:
    """What a category or label is compared by: `1.0` is `1`, `no.` is `no`, `007` is not `7`."""
    key = fold(tidy(text), case_sensitive=case_sensitive)
    if cased := MILLI_OR_MEGA.search(tidy(text)):
        return key[: -len(cased[1])] + cased[1]
    key = key[1:] if _PLUS.fullmatch(key) else key
    if number := _DECIMAL.fullmatch(key):
        whole, fraction = number.groups()
        could_be_thousands = fraction == "000" and whole != "0"
        return f"{whole}.{fraction}" if could_be_thousands or fraction.strip("0") else whole
    return key.removesuffix(".") if key[-2:-1].isalpha() else key


def missing_words(custom: Collection[str] | None, *, among_numbers: bool) -> frozenset[str]:
    """The folded spellings of "missing"."""
    if custom is not None:
        return frozenset({"", *(fold(tidy(word)) for word in custom)})
    return _MISSING_AMONG_NUMBERS if among_numbers else _MISSING


def group_spellings(
    counts: Mapping[str, int], missing: Collection[str], *, case_sensitive: bool
) -> dict[str | None, Counter[str]]:
    """Count the spellings of each category, by key. The key of missing cells is None."""
    groups: dict[str | None, Counter[str]] = {}
    for cell, count in sorted(counts.items()):
        spelling = tidy(cell)
        absent = fold(spelling) in missing
        key = None if absent else category_key(spelling, case_sensitive=case_sensitive)
        groups.setdefault(key, Counter())[spelling] += count
    return groups


def usual_spelling(spellings: Counter[str]) -> str:
    return spellings.most_common(1)[0][0]


def merged_spellings(groups: dict[str | None, Counter[str]]) -> list[str]:
    """Describe each spelling that is read as another."""
    return [
        f"{quoted(spelling)} as {quoted(usual_spelling(spellings))}"
        for key, spellings in groups.items()
        for spelling in spellings
        if key is not None and spelling != usual_spelling(spellings)
    ]


def quoted(text: object, limit: int = 60) -> str:
    """Quote users' text in a message, cut to a readable length."""
    text = str(text)
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listed(items: Iterable[str], limit: int = 6) -> str:
    """Join the first few items, and count the rest."""
    items = list(items)
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
