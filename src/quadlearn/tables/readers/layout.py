"""Find the table in the first rows of a text file or worksheet: its header and its width."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from quadlearn.tables.limits import MAX_COLUMNS
from quadlearn.tables.numbers import is_number
from quadlearn.tables.options import ReadOptions
from quadlearn.tables.table import name_key, numbered_names
from quadlearn.tables.text import fold, looks_like_date, missing_words, quoted, tidy

MAX_TITLE_ROWS = 50
_BODY_ROWS = 30
_JUDGED_COLUMNS = 300


@dataclass(frozen=True)
class Layout:
    """`names` label the cells from `left` on. Data starts at row `start`, after `titles` rows."""

    names: tuple[str, ...]
    left: int
    titles: int
    start: int
    notes: tuple[str, ...]

    @property
    def has_header(self) -> bool:
        return self.start > self.titles


def find_layout(
    rows: Sequence[list[str]], options: ReadOptions, expected: Collection[str]
) -> Layout:
    """Lay out the first non-blank `rows`. A row with `expected` column names is the header."""
    filled = [[j for j, cell in enumerate(row) if cell.strip()] for row in rows]
    searched = rows[: MAX_TITLE_ROWS if options.skip_lines is None else 1]
    top = None if options.header is False else _row_naming(searched, filled, expected)
    has_header = top is not None or options.header
    if top is None:
        top = _first_full_row(rows, filled) if options.skip_lines is None else 0
    if has_header is None:
        has_header = _is_header(rows[top], rows[top + 1 : top + 1 + _BODY_ROWS])
    if not has_header and options.skip_lines is None:
        while top and len(rows[top - 1]) == len(rows[top]) and any(map(is_number, rows[top - 1])):
            top -= 1

    # Cells past the usual row's end belong to a ragged row, which is reported when it is read.
    span = (
        max(len(rows[top]), _usual_length(rows[top:])) if has_header else _usual_length(rows[top:])
    )
    used = [j for columns in filled[top:] for j in columns if j < span]
    left, right = (min(used), max(used) + 1) if has_header else (0, max(used, default=0) + 1)
    if right - left > MAX_COLUMNS:
        raise ValueError(f"{right - left:,} columns are more than the limit of {MAX_COLUMNS:,}.")
    if not has_header:
        note = "Found no header, so the columns are column1, column2, ... (--header overrides)."
        return Layout(numbered_names(right), 0, top, top, (note,) * (options.header is None))
    right = min(right, len(rows[top]))
    names, notes = distinct_names(rows[top][left:right])
    return Layout(names, left, top, top + 1, notes)


def distinct_names(cells: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Tidy a header, naming blank cells by position and numbering repeats; and say so."""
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


def _usual_length(rows: Sequence[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda length: (counts[length], length))


def _row_naming(
    rows: Sequence[list[str]], filled: Sequence[list[int]], expected: Collection[str]
) -> int | None:
    """The first row that has most of the expected names, and is too wide to be a title."""
    keys = {name_key(name) for name in expected}
    if not keys or (len(keys) == 1 and is_number(*keys)):
        return None
    width = _usual_length([["" for _ in columns] for columns in filled])
    for k, row in enumerate(rows):
        # "Target,type" above a wider table describes it, and is not its header.
        is_wide = 2 * len(filled[k]) > width and (len(row) >= width or k == 0)
        if is_wide and 2 * len(keys & set(map(name_key, row))) > len(keys):
            return k
    return None


def _first_full_row(rows: Sequence[list[str]], filled: Sequence[list[int]]) -> int:
    """Skip titles: rows that are short, or that fill few of the columns in use."""
    length = _usual_length(rows)
    in_use = len(
        {j for row, js in zip(rows, filled, strict=True) if len(row) == length for j in js}
    )
    for k, row in enumerate(rows[:MAX_TITLE_ROWS]):
        count = len(filled[k])
        is_comment = row[0].startswith("#") and len(row) != length
        has_row_names = filled[k] == list(range(1, in_use))
        if is_comment or not (2 * count > in_use or has_row_names):
            continue
        is_outdone = not has_row_names and k + 1 < len(rows) and len(filled[k + 1]) > count
        if not (is_outdone and _is_header(rows[k + 1], rows[k + 2 :], if_all_text=False)):
            return k
    return 0


def _is_header(row: list[str], body: Sequence[list[str]], if_all_text: bool = True) -> bool:
    """Whether `row` differs in kind from the rows below it."""
    cells = [tidy(cell) for cell in row[:_JUDGED_COLUMNS]]
    counting = [cell for cell in cells if is_number(cell)]
    if len(counting) > 2 and counting == [str(j) for j in range(len(counting))]:
        return True
    missing = missing_words(None, among_numbers=True)
    names_numbers = is_one_of_them = recurring = 0
    for j, cell in enumerate(cells):
        below = [tidy(other[j]) for other in body[:_BODY_ROWS] if j < len(other)]
        below = [text for text in below if fold(text) not in missing]
        if not cell or fold(cell) in missing:
            continue
        if _is_value(cell):
            is_one_of_them += 1
        elif 2 * sum(map(_is_value, below)) > len(below):
            names_numbers += 1
        else:
            recurring += cell in below
    if names_numbers or is_one_of_them:
        return names_numbers >= is_one_of_them
    return if_all_text and 2 * recurring < len(cells)


def _is_value(text: str) -> bool:
    return is_number(text) or looks_like_date(text)
