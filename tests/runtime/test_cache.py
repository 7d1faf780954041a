"""The disk cache, on a small copy of the package that the tests can edit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nearwood

FAMILY = {
    "callee.py": "from nearwood.runtime.jit import inlined\n"
    "@inlined\ndef offset():\n    return 100\n",
    "caller.py": "from nearwood.runtime.jit import kernel\nfrom .callee import offset\n"
    "def scaler(factor):\n    return kernel(lambda x: x * factor + offset())\n",
}
PROGRAM = (
    "from nearwood.algorithms.toy.caller import scaler\n"
    "print(scaler(2)(1), scaler(3)(1), scaler(2)(0.25))"
)
ANSWER = "102 103 100.5"


class Installation:
    def __init__(self, root):
        self.root, self.package = root, root / "nearwood"
        source = Path(nearwood.__file__).parent
        skip = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source / "runtime", self.package / "runtime", ignore=skip)
        shutil.copy(source / "errors.py", self.package)
        (self.package / "__init__.py").touch()
        self.family = self.package / "algorithms" / "toy"
        self.family.mkdir(parents=True)
        for name, text in FAMILY.items():
            (self.family / name).write_text(text)

    def start(self, **settings):
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
        environment |= {"HOME": str(self.root / "home"), "XDG_CACHE_HOME": ""} | settings
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.Popen(command, cwd=self.root, env=environment, **pipes)

    def run(self, **settings):
        """What the program printed, and how many lines it wrote to stderr."""
        output, notices = self.start(**settings).communicate()
        assert all("compiling" in line for line in notices.splitlines()), notices
        return output.strip(), len(notices.splitlines())

    def kernels(self):
        return sorted(self.root.rglob("*.kernel"))


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path)


def test_compiles_once_and_again_when_a_callee_in_another_file_changes(installation):
    assert installation.run() == (ANSWER, 1)
    assert installation.run() == (ANSWER, 0)
    (installation.family / "callee.py").write_text(FAMILY["callee.py"].replace("100", "200"))
    assert installation.run() == ("202 203 200.5", 1)
    assert len(installation.kernels()) == 3


def test_racing_processes_and_damaged_files_under_numba_cache_dir(installation):
    folder = installation.root / "elsewhere"
    racers = [installation.start(NUMBA_CACHE_DIR=str(folder)) for _ in range(3)]
    assert [racer.communicate()[0].strip() for racer in racers] == [ANSWER] * 3
    first, second, third = kernels = installation.kernels()
    assert all(folder in path.parents for path in kernels)
    assert installation.run(NUMBA_CACHE_DIR=str(folder)) == (ANSWER, 0)
    first.write_bytes(second.read_bytes())
    second.write_bytes(second.read_bytes()[:-100])
    third.write_bytes(b"")
    assert installation.run(NUMBA_CACHE_DIR=str(folder)) == (ANSWER, 1)


@pytest.mark.skipif(os.name != "posix", reason="sets the home folder through HOME")
def test_unwritable_install_and_home(installation):
    # A file in a folder's place stops even the superuser from writing there.
    (installation.package / "__pycache__").touch()
    (installation.root / "blocked").touch()
    assert installation.run(HOME=str(installation.root / "blocked")) == (ANSWER, 1)
    assert installation.kernels() == []
    assert installation.run() == (ANSWER, 1)
    assert installation.run() == (ANSWER, 0)
    assert all(installation.root / "home" in path.parents for path in installation.kernels())
