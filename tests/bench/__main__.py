"""`make bench`: taskmeter's overhead beside its peers'. docs/benchmarks.md has the method."""

import argparse
import os
import platform
import signal
import sys
from pathlib import Path

from bench import figures, polling, slowdown, whole
from bench.programs import links_on_host

ROWS = {
    "node": polling.node_row,
    "idle": polling.idle_row,
    "switch": slowdown.switch_row,
    "fault": slowdown.fault_row,
    "exec": slowdown.exec_row,
    "mmap": slowdown.mmap_row,
    "contention": slowdown.contention_row,
    "job": whole.job_row,
    "build": whole.build_row,
    "memory": polling.memory_row,
    "capacity": polling.capacity_row,
    "start": whole.start_row,
}


def read_options():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--seconds", type=float, default=figures.DEFAULT_SECONDS)
    parser.add_argument("--against", type=Path)
    options = parser.parse_args()
    for row in set(options.rows) - set(ROWS):
        sys.exit(f"There is no row '{row}'. Choose from: {' '.join(ROWS)}.")
    if os.geteuid() != 0:
        sys.exit("The benchmark loads BPF programs. Run `sudo make bench`.")
    return options


def describe_host():
    print(f"Linux {platform.release()}, {len(slowdown.CPUS)} CPUs, load {os.getloadavg()[0]:.2f}")
    print("Each figure is a median, followed by its 95% interval.")
    if links := links_on_host():
        print(f"Warning: {links} other BPF links are attached, so 'bare' may not be bare.")
    if Path("/proc/sys/kernel/bpf_stats_enabled").read_text().strip() != "0":
        print("Warning: kernel.bpf_stats_enabled is on, and slows every BPF program.")


def main():
    options = read_options()
    # Unwinds as Ctrl-C does, so that nothing stays attached or running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    describe_host()
    for row in options.rows or ROWS:
        ROWS[row](options)
    if figures.missed:
        sys.exit("\nMissed:\n  " + "\n  ".join(figures.missed))
    print("\nEvery target that was measured is met.")


main()
