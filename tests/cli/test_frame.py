import logging
import subprocess
import sys
import warnings

import pytest

from quadlearn.cli import progress
from quadlearn.cli.output import json_text, print_table


def test_help_does_not_import_scikit_learn():
    code = (
        "import sys; from quadlearn.cli import main; main(['--help']); main(['fit', '--help']);"
        "sys.exit('sklearn' in sys.modules or 'matplotlib' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert done.returncode == 0
    assert b"--target" in done.stdout


def test_the_module_runs_and_passes_on_the_exit_status():
    done = subprocess.run(
        [sys.executable, "-m", "quadlearn", "fti"], capture_output=True, timeout=60
    )
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"fti" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.csv", "--target", "y"], "absent.csv: No such file"),
        (["fit", ".", "--target", "y"], "directory"),
        (["fit", "t.csv", "--nonsense"], "--nonsense"),
        (["fit", "t.csv", "--seed", "x"], "--seed"),
        (["demo", "--seed", "-1"], "--seed must be"),
        (["fit", "t.csv", "--output=-"], "must name a file"),
        (["fit", "t.csv", "--decimal", ";"], "--decimal"),
        (["predict", "absent.quad", "t.csv"], "absent.quad"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, arguments, message):
    assert message in run(*arguments).error


def test_text_cannot_drive_the_terminal(capsys):
    print_table([["[red]a\x1b[2J\nb", "1"], ["日本", "2"]])
    assert capsys.readouterr().out.splitlines() == [
        "  [red]a\\x1b[2J\\nb  1",
        f"  日本{' ' * 12}  2",
    ]


def test_json_is_strict():
    assert json_text({"a": [float("nan"), float("inf")]}) == '{"a": [null, null]}'


@pytest.mark.parametrize(("quiet_seconds", "lines"), [(0, 1), (1000, 0)])
def test_only_long_jobs_show_progress(capsys, monkeypatch, quiet_seconds, lines):
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
    with progress.showing_progress():
        logging.getLogger("quadlearn.solver").info("gap %.0e", 1e-3)
        warnings.warn("mind\nthis", stacklevel=1)
    out, err = capsys.readouterr()
    assert (out, err.count("gap 1e-03")) == ("", lines)
    assert err.endswith("warning: mind this\n")
