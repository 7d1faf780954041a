import numpy as np
import pytest

from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import load, log, store, store_packed, store_selected


@kernel
def pack(values, wanted, loose, exact):
    store_packed(loose, 1, load(values, 0, 16), load(wanted, 0, 16) > 0)
    store_selected(exact, 1, load(values, 0, 16), load(wanted, 0, 16) > 0)


@kernel
def logarithms(x, out):
    for i in range(0, len(x), 8):
        store(out, i, log(load(x, i, 8)))


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.float64])
def test_packing_keeps_the_chosen_lanes_in_order(dtype):
    values, rng = np.arange(1, 17, dtype=dtype), np.random.default_rng(0)
    for share in np.linspace(0, 1, 200):
        wanted = (rng.random(16) < share).astype(np.int32)
        loose, exact = np.zeros((2, 18), dtype)
        pack(values, wanted, loose, exact)
        chosen = values[wanted > 0].tolist()
        assert loose[: len(chosen) + 1].tolist() == [0, *chosen]
        assert loose[17] == 0
        assert exact.tolist() == [0, *chosen] + [0] * (17 - len(chosen))


def test_log_matches_numpy():
    x = np.concatenate([np.geomspace(1e-300, 1e300, 4000), np.linspace(0.5, 1.5, 4001)[:-1]])
    out = np.empty_like(x)
    logarithms(x, out)
    np.testing.assert_allclose(out, np.log(x), rtol=1e-15)
