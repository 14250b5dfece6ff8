import numpy as np
import pytest

from quadlearn import intrinsic_dimension


def test_the_target_is_left_out(run):
    table = np.random.default_rng(0).normal(size=(100, 4)) + 1
    np.savetxt("t.csv", table, delimiter=",", header="a,b,c,y", comments="")
    record = run("diagnose", "t.csv", "--target", "y", "--json").json
    assert record["n_features"] == 3
    assert record["intrinsic_dimensions"]["raw"] == pytest.approx(intrinsic_dimension(table[:, :3]))


def test_a_table_with_text_gets_advice(run, customers):
    customers.to_csv("customers.csv", index=False)
    result = run("diagnose", "customers.csv", "--gap", 0.1)
    assert result.status == 0
    assert "hold out 150 rows" in " ".join(result.out.split())
    assert "gap must be" in run("diagnose", "customers.csv", "--gap", 5).err
