"""Times `report` over N records and over 10 N, in one store and in 500, and over exports.

The peer is SQLite's own GROUP BY on the same stores, which also checks the totals.
Each figure is the median of three runs, with the files in the page cache as far as they fit.
"""

import json
import math
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from harness import BUILD, TASKMETER, taskmeter

ONE_JOB = ["--job", "job_1700000000000_0007"]
PEER_QUERY = """
    SELECT job_id, sum(max(0, granted_mb - peak_memory_bytes / 1048576.0) / 1024 * wall_ns / 3.6e12)
    FROM records NOT INDEXED GROUP BY job_id"""


def measure(label, source, *options):
    command = ["time", "-f", "%U %S %M", TASKMETER, "report", "--store", source, *options]
    walls, cpus, peaks = [], [], []
    for _ in range(3):
        start = time.perf_counter()
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        walls.append(time.perf_counter() - start)
        user, system, peak_kib = map(float, result.stderr.split())
        cpus.append(user + system)
        peaks.append(peak_kib / 1024)
    wall, cpu = statistics.median(walls), statistics.median(cpus)
    print(f"  {label:<24}{wall:9.3f} s{cpu:9.2f} s CPU{max(peaks):7.1f} MiB", flush=True)
    return wall, result.stdout


def peer_totals(stores):
    totals = Counter()
    for path in stores.glob("*.db"):
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
            totals.update(dict(database.execute(PEER_QUERY)))
    return totals


def measure_all(source, stores):
    _, listing = measure("one job", source, *ONE_JOB)
    assert listing.count("attempt_") == 100
    measure("--by user", source, "--by", "user")
    ours, ranking = measure("--by job --top 20", source, "--by=job", "--top=20", "--format=json")
    measure("--by job", source, "--by", "job")
    start = time.perf_counter()
    expected = peer_totals(stores).most_common(20)
    peer = time.perf_counter() - start
    for line, (job, waste) in zip(ranking.splitlines(), expected, strict=True):
        total = json.loads(line)
        assert total["job"] == job and math.isclose(total["wasted_gb_hours"], waste)
    print(
        f"  {'SQLite GROUP BY job':<24}{peer:9.3f} s; --top 20 takes {ours / peer:.2f} times that"
    )


def run(records, store_count, exported=False):
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        source = stores = Path(name) / "stores"
        maker = [BUILD / "tests/bench/fleet_records", stores, str(records), str(store_count)]
        subprocess.run(maker, check=True)
        if exported:
            source = Path(name) / "exports"
            taskmeter("export", "--store", stores, source)
        files = [path for path in source.rglob("*") if path.suffix in (".db", ".jsonl")]
        size = sum(path.stat().st_size for path in files)
        kind = "export files" if exported else "stores"
        print(f"{records:,} records, {len(files)} {kind}, {size // records} bytes a record")
        subprocess.run(["sync", "-f", source], check=True)
        measure_all(source, stores)


if __name__ == "__main__":
    usual = int(sys.argv[1])
    for size in (usual, 10 * usual):
        run(size, 1)
        run(size, 500)
    run(usual // 10, 3, exported=True)
