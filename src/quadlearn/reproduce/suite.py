"""List the experiments, and run some or all of them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from quadlearn.atomic import check_writable
from quadlearn.reproduce import bounds, gap, network, rates, samples, srm, whitening
from quadlearn.reproduce.experiment import Experiment
from quadlearn.reproduce.real_tables import RealTable, read_real_table, table_files
from quadlearn.reproduce.runner import Outcome, output_files, run_experiment

EXPERIMENTS: dict[str, Experiment[Any]] = {
    module.EXPERIMENT.name: module.EXPERIMENT
    for module in (gap, rates, bounds, samples, whitening, network, srm)
}


def reproduce(
    names: Sequence[str],
    folder: Path,
    *,
    quick: bool = False,
    seed: int = 0,
    restart: bool = False,
    data: Sequence[Path] = (),
    targets: Sequence[str] = (),
    on_notes: Callable[[Sequence[str]], None] = lambda notes: None,
) -> Iterator[Outcome]:
    """Yield each experiment as it ends. Bad input is refused before the first one starts."""
    if data and "whitening" not in names:
        raise ValueError("Only the whitening experiment takes --data.")
    if targets and not data:
        raise ValueError("--target names a column of the tables of --data, which was not given.")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. The output is a folder.")
    files = table_files(data)
    tables: list[RealTable] = []
    for file in files:
        taken = [*whitening.BUNDLED, *(table.name for table in tables)]
        tables.append(read_real_table(file, targets, taken))
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        for path in output_files(name, folder).values():
            check_writable(path, inputs=tuple(files))
    on_notes([note for table in tables for note in table.notes])

    for name in names:
        experiment = EXPERIMENTS[name]
        if name == "whitening":
            experiment = whitening.with_tables(experiment, tables)
        yield run_experiment(experiment, folder, quick=quick, seed=seed, restart=restart)
