"""Find the table in the first rows of a text file or worksheet: its header and its width."""

from collections import Counter
from collections.abc import Collection, Sequence, Sized
from dataclasses import dataclass, field, replace
from itertools import compress, count

from quadlearn.io.limits import MAX_COLUMNS
from quadlearn.io.options import ReadOptions
from quadlearn.io.readers.headers import BODY_ROWS, is_header, orange_lines
from quadlearn.io.table import name_key, numbered_names
from quadlearn.io.text import quoted, tidy
from quadlearn.io.typed import Kind
from quadlearn.io.written import is_number

MAX_TITLE_ROWS = 50


@dataclass(frozen=True)
class Layout:
    """Where the table lies among the non-blank rows of a file.

    The first `titles` rows are above the table, and the data begins at row `start`. `names` label
    the cells from index `left` on. `kinds` and `target` are what the file itself declares.
    """

    names: tuple[str, ...]
    left: int
    titles: int
    start: int
    notes: tuple[str, ...]
    kinds: dict[str, Kind] = field(default_factory=dict)
    target: str | None = None

    @property
    def has_header(self) -> bool:
        return self.start > self.titles


def find_layout(
    numbered: Sequence[tuple[int, list[str]]], options: ReadOptions, expected: Collection[str]
) -> Layout:
    """Find the layout from the first non-blank rows. A row with `expected` names is the header."""
    rows = [cells for _, cells in numbered]
    if options.header is not False and (short := _short_header(rows)) is not None:
        rows[short] = ["", *rows[short]]
        options = replace(options, header=True)
    filled = [list(compress(count(), map(str.strip, row))) for row in rows]
    searched = rows[: MAX_TITLE_ROWS if options.skip_lines is None else 1]
    top = None if options.header is False else _row_with_names(searched, filled, expected)
    has_header = top is not None or options.header
    if top is None:
        top = _first_full_row(rows, filled) if options.skip_lines is None else 0
    if has_header is None:
        has_header = is_header(rows[top], rows[top + 1 : top + 1 + BODY_ROWS])
    if not has_header and options.skip_lines is None:
        while top and len(rows[top - 1]) == len(rows[top]) and any(map(is_number, rows[top - 1])):
            top -= 1

    # Cells past the usual row's end belong to a ragged row, which is reported when it is read.
    span = max(_usual_length(rows[top:]), len(rows[top]) if has_header else 0)
    used = [j for j in set[int]().union(*filled[top:]) if j < span]
    left, right = (min(used), max(used) + 1) if has_header else (0, max(used, default=0) + 1)
    if right - left > MAX_COLUMNS:
        raise ValueError(f"{right - left:,} columns are more than the limit of {MAX_COLUMNS:,}.")
    if not has_header:
        note = "Found no header, so the columns are column1, column2, ... (--header overrides)."
        return Layout(numbered_names(right), 0, top, top, (note,) * (options.header is None))
    right = min(right, len(rows[top]))
    names, notes = distinct_names(rows[top][left:right])
    type_rows, kinds_by_index, target = orange_lines(numbered[top + 1 : top + 3])
    notes += ("Read the lines below the header as Orange's column types.",) * bool(type_rows)
    if not rows[top][left].strip():
        kinds_by_index[left] = "row names"
    named = dict(enumerate(names, start=left))
    kinds = {named[j]: kind for j, kind in kinds_by_index.items() if j in named}
    target_name = None if target is None else named.get(target)
    return Layout(names, left, top, top + 1 + type_rows, notes, kinds, target_name)


def _short_header(rows: Sequence[list[str]]) -> int | None:
    """Find a header that is one cell short because the rows start with names, as R writes it."""
    length = _usual_length(rows)
    k = next(k for k, row in enumerate(rows) if len(row) == length) - 1
    if k < 0 or len(rows[k]) != length - 1 or length < 3 or not all(map(str.strip, rows[k])):
        return None
    body = [row for row in rows[k + 1 :] if len(row) == length]
    are_names = len({row[0] for row in body}) == len(body) and any(row[-1].strip() for row in body)
    is_title = is_header(body[0][1:], [row[1:] for row in body[1:]], if_all_text=False)
    return k if are_names and not is_title and is_header(["", *rows[k]], body) else None


def distinct_names(cells: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Make column names unique and non-empty. Return them, and a note for each change."""
    given = [tidy(cell) for cell in cells]
    taken, names, notes = set(given), list[str](), []
    seen: Counter[str] = Counter()
    for j, name in enumerate(given, start=1):
        seen[name] += 1
        if not name or seen[name] > 1:
            new = f"{name} ({seen[name]})" if name else f"column{j}"
            while new in taken:
                new += "'"
            taken.add(new)
            problem = f"repeats the name {quoted(name)}" if name else "has no name"
            notes.append(f"Column {j} {problem}; called it {quoted(new)}.")
            name = new
        names.append(name)
    return tuple(names), tuple(notes)


def _usual_length(rows: Sequence[Sized]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda length: (counts[length], length))


def _row_with_names(
    rows: Sequence[list[str]], filled: Sequence[list[int]], expected: Collection[str]
) -> int | None:
    """Find the first row that has most of the expected names and is too wide to be a title."""
    keys = {name_key(name) for name in expected}
    numbers = [key for key in keys if is_number(key)]
    if not keys or (len(keys) == 1 and numbers and not _cannot_be_position(numbers[0], rows)):
        return None
    width = _usual_length(filled)

    def hits(k: int) -> int:
        return len(keys & set(map(name_key, rows[k])))

    for k, row in enumerate(rows):
        # "Target,type" above a wider table describes it, and is not its header.
        is_wide = 2 * len(filled[k]) > width and (len(row) >= width or k == 0)
        found = hits(k) if is_wide else 0
        if 2 * found > len(keys) and (found == len(keys) or len(numbers) < len(keys)):
            # If the names recur in a fuller row just below, the header has two rows. Use the lower.
            is_repeated = k + 1 < len(rows) and hits(k + 1) == found
            return k + 1 if is_repeated and len(filled[k + 1]) > len(filled[k]) else k
        if is_wide and len(numbers) == len(keys) and 2 * len(filled[k]) > 3 * width / 2:
            break  # Further down, these numbers would be data.
    return None


def _cannot_be_position(number: str, rows: Sequence[list[str]]) -> bool:
    """Whether a number cannot be a column's position, and so must be its name."""
    is_small_integer = number.lstrip("-").isdecimal() and len(number) <= 9
    return not is_small_integer or abs(int(number)) > max(map(len, rows))


def _first_full_row(rows: Sequence[list[str]], filled: Sequence[list[int]]) -> int:
    """Return the index of the first row that is not a title, which fills few of the columns."""
    length = _usual_length(rows)
    in_use = len({j for k, row in enumerate(rows) if len(row) == length for j in filled[k]})
    for k, row in enumerate(rows[:MAX_TITLE_ROWS]):
        size = len(filled[k])
        is_comment = row[0].startswith("#") and len(row) != length
        has_row_names = filled[k] == list(range(1, in_use))
        if is_comment or not (2 * size > in_use or has_row_names):
            continue
        next_is_fuller = not has_row_names and k + 1 < len(rows) and len(filled[k + 1]) > size
        if not (next_is_fuller and is_header(rows[k + 1], rows[k + 2 :], if_all_text=False)):
            return k
    return 0
