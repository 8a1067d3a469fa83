"""Times `verify --history` and Hadoop's parser on one history that Hadoop's writer made.

Ours is the whole command, output included. Hadoop's is parse() alone, in a JVM with stock settings.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hadoop.history_tool import history_tool
from harness import TASKMETER
from records import record, write_store

ROUNDS = 3


def run_taskmeter(history, store, output_format, attempts):
    """Gives seconds and peak MiB."""
    command = [TASKMETER, "verify", "--history", history, "--store", store]
    with tempfile.TemporaryFile() as output:
        start = time.monotonic()
        process = subprocess.Popen(
            [*command, "--format", output_format], stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        output.seek(0)
        assert os.waitstatus_to_exitcode(status) in (0, 1)
        assert sum(b"attempt_" in line for line in output) == attempts
    return seconds, usage.ru_maxrss / 1024


def run_hadoop(history, attempts):
    count, seconds = history_tool("time", history, java_options=["-Xmx4g"]).split()
    assert int(count) == attempts
    return float(seconds)


def compare(history, encoding, attempts, stores):
    history_tool("write", history, encoding, attempts, java_options=[])
    theirs, ours = [], {(store, form): [] for store in stores for form in ("table", "json")}
    for _ in range(ROUNDS):
        theirs.append(run_hadoop(history, attempts))
        for (store, form), runs in ours.items():
            runs.append(run_taskmeter(history, stores[store], form, attempts))
    peer = statistics.median(theirs)
    print(
        f"{encoding}: {attempts} attempts, {history.stat().st_size >> 20} MiB, median of {ROUNDS}"
    )
    print(f"  {'JobHistoryParser':42}{peer:6.2f} s")
    for (store, form), runs in ours.items():
        seconds = statistics.median(run[0] for run in runs)
        print(
            f"  {f'taskmeter, {store}, as {form}':42}{seconds:6.2f} s {peer / seconds:4.1f} times"
            f" as fast, in {max(run[1] for run in runs):.0f} MiB"
        )


def main(folder, attempts, encodings):
    stores = {"no records": folder / "none.db", "every attempt joined": folder / "all.db"}
    write_store(stores["no records"], [])
    for first in range(0, attempts, 1000):
        numbers = range(first + 2, min(first + 1000, attempts) + 2)
        ids = (f"container_1700000000000_0001_01_{number:06}" for number in numbers)
        write_store(stores["every attempt joined"], [record(container_id=each) for each in ids])
    for encoding in encodings:
        compare(folder / "job.jhist", encoding, attempts, stores)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="taskmeter-history-") as scratch:
        main(Path(scratch), int(sys.argv[1]), sys.argv[2:])
