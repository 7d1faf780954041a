"""The head start of a first run must compile the very kernels that the job then asks for."""

import numpy as np
import pytest

import nearwood
from nearwood.algorithms.trees import walker
from nearwood.workflow import compiling, entry


@pytest.mark.parametrize("has_category", [False, True])
def test_the_stump_takes_the_walker_that_real_trees_take(has_category, monkeypatch):
    x = np.random.default_rng(0).normal(size=(2, 200)).round(2)
    kinds = np.where(x[1] > 0, "up", "down") if has_category else x[1]
    table = {"x": x[0], "kind": np.where(x[0] > 1, "far", kinds) if has_category else kinds}
    table["y"] = np.where(x.sum(axis=0) > 0, "high", "low")
    kinds_used, jobs = [], []
    plan, carry_out = walker.Walker._plan, entry.carry_out

    def noting_the_kind(*arguments):
        route = plan(*arguments)
        kinds_used.append(route.walk_dense.args[0]._numba_type_)
        return route

    monkeypatch.setattr(walker.Walker, "_plan", noting_the_kind)
    monkeypatch.setattr(entry, "carry_out", lambda job, *a: jobs.append(job) or carry_out(job, *a))
    nearwood.train(table, "y", models=["tree"])
    real = set(kinds_used)
    kinds_used.clear()
    compiling._walk_a_stump(jobs[0])
    assert len(kinds_used) == 1
    assert kinds_used[0] in real
