"""Run `quadlearn reproduce` in full, and keep its tables and figures for the manual."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.data import add_data_options
from benchmarks.results_table import RESULTS

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = ["quadlearn", "reproduce", "--data", options.data, "--output", folder]
        subprocess.run([sys.executable, "-m", *command], check=True)
        for figure in Path(folder).glob("*.png"):
            shutil.copy(figure, FIGURES / f"reproduce-{figure.name}")
            for suffix in (".csv", ".json"):
                shutil.copy(figure.with_suffix(suffix), RESULTS / "reproduce")


if __name__ == "__main__":
    main()
