import numpy as np
import pytest

from nearwood.runtime.jit import kernel
from nearwood.runtime.structs import Struct, run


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
    zeroed, scratch = [("other out", 4, np.dtype(float))], [("spare", 3, np.dtype(np.int16))]
    return Struct(
        source=np.arange(4), scale=0.25, counters="calls fill", zeroed=zeroed, scratch=scratch
    )


def test_a_linked_kernel_shares_the_struct_and_drops_unchosen_branches():
    work = make()
    work.fill = work.link(fill, squared=True)
    work.bind(drive)(3)
    assert (work.out.tolist(), work.other.tolist()) == ([0, 0.5, 2, 0], [0, 0, 0, 0])
    assert (work.calls, work.scale) == (1, 0.5)


def test_an_array_cannot_be_replaced():
    with pytest.raises(TypeError, match="cannot be replaced"):
        make().source = 0


def test_a_twin_has_the_same_numbers_and_buffers_of_its_own():
    work = make()
    work.calls, work.out[:] = 3, 1
    twin = work.twin()
    twin.scale = 2
    assert (twin.calls, twin.out.tolist(), work.scale) == (3, [0, 0, 0, 0], 0.25)
    assert twin.source is work.source
    assert (twin.spare.shape, twin.spare.dtype) == ((3,), np.int16)
