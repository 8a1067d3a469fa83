"""A memory cgroup for one test."""

import contextlib
import re
from pathlib import Path

from harness import wait_for


@contextlib.contextmanager
def memory_group(name, limit_mb):
    """Yields the file that a process joins it by."""
    version_1 = re.search(r"^\d+:memory:/(.*)", Path("/proc/self/cgroup").read_text(), re.M)
    group = Path("/sys/fs/cgroup", *(("memory", version_1[1]) if version_1 else ()), name)
    group.mkdir()
    members = group / "cgroup.procs"
    try:
        limit = group / ("memory.limit_in_bytes" if version_1 else "memory.max")
        limit.write_text(str(limit_mb << 20))
        for no_swap in (group / "memory.swappiness", group / "memory.swap.max"):
            if no_swap.exists():
                no_swap.write_text("0")
        yield members
    finally:
        wait_for(lambda: not members.read_text(), "empty cgroup")
        group.rmdir()
