import signal

import pytest


@pytest.fixture(autouse=True)
def ctrl_c_is_heard():
    """A test run that was started in the background inherits an ignored SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)
