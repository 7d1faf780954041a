"""How many threads a job may use."""

import math
import os
from contextlib import suppress
from functools import cache
from numbers import Integral
from pathlib import Path

from nearwood.errors import ParameterError

MAX_THREADS = 512


def thread_count(n_jobs: int | None = None) -> int:
    """Threads for `n_jobs`: None or -1 is every core this process may use, -2 one fewer."""
    if n_jobs is None:
        return available_cores()
    if not isinstance(n_jobs, int | Integral) or n_jobs == 0:
        raise ParameterError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return min(int(n_jobs), MAX_THREADS) if n_jobs > 0 else max(1, available_cores() + 1 + n_jobs)


def available_cores() -> int:
    """The cores allowed by the affinity mask, the container's quota and OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Process pools, such as GridSearchCV's, share the machine out through this variable.
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    allowed = int(asked) if asked.isdecimal() and int(asked) else MAX_THREADS
    return min(cores or 1, allowed, cgroup_quota())


@cache
def cgroup_quota(root: Path = Path("/")) -> int:
    """The tightest CPU quota on this process's control groups and their parents, rounded up."""
    groups = [""]
    with suppress(OSError):
        lines = (root / "proc/self/cgroup").read_text().splitlines()
        entries = [line.split(":", 2) for line in lines]
        groups += [path for _, kinds, path in entries if {"", "cpu"} & set(kinds.split(","))]
    folders = {folder for path in groups for folder in (Path(path.lstrip("/")) / "leaf").parents}
    return min(_quota_of(root / "sys/fs/cgroup", folder) for folder in folders)


def _quota_of(mount: Path, group: Path) -> int:
    version_2 = [mount / group / "cpu.max"]
    version_1 = [mount / "cpu" / group / f"cpu.cfs_{part}_us" for part in ("quota", "period")]
    for files in (version_2, version_1):
        with suppress(OSError, ValueError):  # No such file, or the quota is "max".
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            if quota > 0:
                return math.ceil(quota / period)
    return MAX_THREADS
