"""Save each finished trial of an experiment to a file, so that an interrupted run can resume."""

import json
from contextlib import suppress
from pathlib import Path

from quadlearn.reproduce.experiment import Row


class Journal:
    """An append-only file of JSON lines. A line that an interruption cut short is skipped."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.finished: dict[str, list[Row]] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, KeyError, TypeError):
                entry = json.loads(line)
                self.finished[entry["trial"]] = [dict(row) for row in entry["rows"]]

    def record(self, key: str, rows: list[Row]) -> None:
        line = json.dumps({"trial": key, "rows": rows}, default=lambda number: number.item())
        with self.path.open("a", encoding="ascii") as stream:
            # The newline comes first, so that a line cut short cannot swallow the next.
            stream.write(f"\n{line}")
        # Read back, so that a resumed run and a fresh one see exactly the same values.
        self.finished[key] = json.loads(line)["rows"]
