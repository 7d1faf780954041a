import numpy as np
import pytest

from nearwood.runtime.jit import kernel
from nearwood.runtime.structs import Buffer, Struct, run


@kernel
def fill(work, start, stop):
    for i in range(start, stop):
        if work.squared:
            work.out[i] = work.source[i] ** 2 * work.scale
        else:
            work.out[i] = work.absent  # It would not compile, were the branch kept.
    work.calls += 1


@kernel
def drive(work, stop):
    work.scale *= 2
    run(work.fill, work, 1, stop)


def make():
    out = Buffer(4, np.float64)
    return Struct(source=np.arange(4), out=out, alias=out, scale=0.25, calls=0, fill=0)


def test_a_linked_kernel_shares_the_struct_and_drops_unchosen_branches():
    work = make()
    work.fill = work.link(fill, squared=True)
    work.bind(drive)(3)
    assert work.alias.tolist() == [0, 0.5, 2, 0]
    assert (work.calls, work.scale) == (1, 0.5)


def test_an_array_cannot_be_replaced():
    with pytest.raises(TypeError, match="cannot be replaced"):
        make().source = 0
