"""Where benchmarks leave their results."""

from pathlib import Path

import pandas as pd

RESULTS = Path(__file__).parent / "results"


def write_table(name: str, rows: list[dict], key: str | None = None) -> pd.DataFrame:
    """Print the rows and save them as results/NAME.csv.

    With `key`, saved rows whose value in that column was not measured again are kept, so that a
    long benchmark can be run in parts.
    """
    RESULTS.mkdir(exist_ok=True)
    path, table = RESULTS / f"{name}.csv", pd.DataFrame(rows)
    print(table.to_string(index=False, float_format="{:.4g}".format), flush=True)
    if key is not None and path.exists():
        saved = pd.read_csv(path, dtype={"commit": str})
        table = pd.concat([saved[~saved[key].isin(table[key])], table])
    table.to_csv(path, index=False, float_format="%.5g")
    return table
