import pytest
from numba import njit

from nearwood.runtime import budget
from nearwood.runtime.budget import OutOfTime, clock, time_limit
from nearwood.runtime.threads import each


@pytest.fixture
def now(monkeypatch):
    """A clock that moves only when the test moves it."""

    class Time:
        seconds = 1000.0

        def perf_counter(self):
            return self.seconds

    monkeypatch.setattr(budget, "time", Time())
    monkeypatch.setattr(budget._compile_timer, "state", (0.0, None))
    return budget.time


@pytest.mark.parametrize("threads", [1, 2])
def test_nested_jobs_stop_at_the_deadline_and_later_jobs_run(now, threads):
    done = []

    def step(number):
        done.append(number)
        now.seconds += 1

    with pytest.raises(OutOfTime), time_limit(clock() + 5):
        each(lambda _: each(step, range(100), threads), range(4), threads)
    assert 5 <= len(done) < 20
    assert each(abs, [-1, -2], threads) == [1, 2]


def test_an_outer_limit_is_not_taken_for_an_inner_one(now):
    with pytest.raises(OutOfTime), time_limit(clock()):
        try:
            with time_limit(clock() + 10):
                each(abs, [1], 1)
        except OutOfTime:
            pytest.fail("the inner limit had time left")


def test_the_clock_stands_still_while_compiling(now):
    from numba.extending import overload

    def slow_to_compile():
        pass

    @overload(slow_to_compile)
    def _():
        now.seconds += 60
        return lambda: None

    before = clock()
    njit(lambda: slow_to_compile())()
    now.seconds += 1
    assert now.seconds > 1060
    assert clock() == before + 1
