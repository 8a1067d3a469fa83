"""The reference node. A target that uses it depends on $(BENCH_NODE)."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD


@contextmanager
def reference_node(**sizes):
    """Yields the containers' root pids. `sizes` are the options of node.c, such as idle=8000."""
    options = [f"--{name}={value}" for name, value in sizes.items()]
    with (
        tempfile.TemporaryDirectory(prefix="taskmeter-node-") as folder,
        subprocess.Popen(
            [BUILD / "tests/bench/node", *options, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": os.defpath},
        ) as node,
    ):
        words = node.stdout.readline().split()
        assert words[-1:] == [b"ready"], "the reference node did not start"
        yield [int(pid) for pid in words[:-1]]


def cpu_ns(pid):
    """All threads of a process, by its POSIX CPU clock: exact, where procfs counts ticks."""
    scheduler_clock = 2
    return time.clock_gettime_ns(~pid << 3 | scheduler_clock)


def context_switches():
    """On the whole host, since boot."""
    return int(Path("/proc/stat").read_text().partition("\nctxt ")[2].split()[0])
