"""How many cores the machine has, and how many of them this process may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

VARIABLE = "CNNSTUDIO_CORES"

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


@cache
def physical_cores() -> int:
    """The same however the process is limited. A core's two hyperthreads share its arithmetic."""
    import psutil

    return psutil.cpu_count(logical=False) or os.cpu_count() or 1


def usable_cores() -> int:
    """Within the process's affinity, its container's quota and the user's wish."""
    limits = [float(os.cpu_count() or 1), *_quotas()]
    if affinity := getattr(os, "sched_getaffinity", None):
        limits.append(len(affinity(0)))
    if (wish := os.environ.get(VARIABLE, "")).isdecimal():
        limits.append(int(wish))
    return max(round(min(limits)), 1)


def _quotas() -> Iterator[float]:
    """In cores: those of this process's control group and its parents, of either version."""
    groups = [Path()]
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            if line.startswith("0::/"):
                groups = [Path(line[4:]), *Path(line[4:]).parents]
    places = [[_CGROUPS / group / "cpu.max"] for group in groups]
    places.append([_CGROUPS / f"cpu/cpu.cfs_{name}_us" for name in ("quota", "period")])
    for files in places:
        with suppress(OSError, ValueError):  # with no limit, the quota is "max" or -1
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            if quota > 0:
                yield quota / period
