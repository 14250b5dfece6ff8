"""A command that is stopped leaves nothing behind, and none destroys its input."""

import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It sends signals.")

# It stops itself at the chosen step, so that the test needs no clock.
STOPPED = """
import os, signal, sys
from quadlearn.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.

def stop(event, arguments):
    if event == sys.argv[1] and sys.argv[2] in str(arguments[0]):
        sys.argv[1] = ""
        os.kill(os.getpid(), int(sys.argv[3]))

sys.addaudithook(stop)
sys.exit(main(sys.argv[4:]))
"""


@pytest.mark.parametrize(
    ("event", "what", "number"),
    [("import", "cyclopts", signal.SIGINT), ("os.rename", ".partial", signal.SIGTERM)],
)
def test_a_signal_ends_a_command_cleanly(run, customers, tmp_path, event, what, number):
    customers.to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "plan", "--no-search", "-o", "m")
    (tmp_path / "tmp").mkdir()
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            STOPPED,
            event,
            what,
            str(int(number)),
            "predict",
            "m",
            "-",
            "-o",
            "out.csv",
        ],
        input=(tmp_path / "t.csv").read_text(),
        capture_output=True,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        timeout=100,
    )
    assert (done.returncode, done.stderr) == (128 + number, "Interrupted.\n")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["m", "t.csv", "tmp"]


def test_a_file_on_stdin_is_not_overwritten(customers, tmp_path):
    customers.to_csv(path := tmp_path / "t.csv", index=False)
    with path.open() as stdin:
        command = [sys.executable, "-m", "quadlearn", "predict", "m", "-", "-o", path]
        done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, timeout=100)
    assert "is also an input" in done.stderr


def test_the_workers_of_a_search_leave_ctrl_c_to_their_parent():
    pytest.importorskip("joblib", "1.6", reason="Older ones lift a block on signals themselves.")
    script = """
import signal
from joblib import Parallel, delayed
from sklearn.datasets import make_circles
from quadlearn import QuadraticClassifierCV

QuadraticClassifierCV(penalties="nuclear", n_jobs=2).fit(*make_circles(60, random_state=0))
masks = Parallel(2)(delayed(signal.pthread_sigmask)(signal.SIG_BLOCK, []) for _ in range(4))
assert all(signal.SIGINT in mask for mask in masks)
assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=100)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
@pytest.mark.parametrize("mebibytes", [100, 500, 660])
def test_a_tight_address_space_ends_in_an_error(mebibytes, tmp_path):
    np.save(path := tmp_path / "t.npy", np.random.default_rng(0).normal(size=(40_000, 30)))
    limited = ["sh", "-c", f'ulimit -v {1024 * mebibytes}; exec "$@"', "sh", sys.executable]
    fit = ["-m", "quadlearn", "fit", path, "--target", "1", "-o", tmp_path / "m.quad"]
    done = subprocess.run([*limited, *fit], capture_output=True, text=True, timeout=120)
    # A library that is starved of memory may say so first.
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert re.match("error: .*memory", done.stderr.splitlines()[-1])
