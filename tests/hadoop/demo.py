"""`sudo make demo`: a real MapReduce job on an embedded YARN, measured by the agent."""

import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from hadoop.cluster import Cluster
from harness import Agent, rows, taskmeter

MIB = 1 << 20
INPUT_SIZES = [96 * MIB, 48 * MIB, 16 * MIB, 2 * MIB]
JOB = {
    "mapreduce.job.name": "demo",
    "mapreduce.job.reduces": 1,
    "mapreduce.job.reduce.slowstart.completedmaps": 1,
    "mapreduce.task.io.sort.mb": 16,
    "work.heap-per-input": 2,
    "work.cpu-ms": 300,
}
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def progress(text):
    print(f"==> {text}", flush=True)


def print_table(headings, lines):
    widths = [max(map(len, column)) for column in zip(headings, *lines, strict=True)]
    print()
    for first, *rest in (headings, *lines):
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print(first.ljust(widths[0]), *cells, sep="  ")
    print(flush=True)


def shown(value, unit, divisor=1, places=0):
    return "-" if value is None else f"{value / divisor:.{places}f} {unit}"


def jvm_of(cluster, attempt_id):
    for pid in cluster.pids_with_argument(attempt_id):
        return pid
    sys.exit(f"{attempt_id} has no JVM")


def check_against_procfs(cluster, attempt_ids):
    units = {"cpu": ("s", 1e9, 2), "rss": ("MiB", MIB, 1), "vmem": ("MiB", MIB, 1)}
    lines = []
    for attempt_id in attempt_ids:
        pid = jvm_of(cluster, attempt_id)
        for row in rows("verify", "--pid", pid, "--seconds", 0, status=None):
            if row["pid"] == pid:
                figures = (
                    shown(row[side], *units[row["counter"]]) for side in ("kernel", "procfs")
                )
                lines.append([attempt_id, str(pid), row["counter"], *figures, row["verdict"]])
    print_table(["LIVE ATTEMPT", "PID", "COUNTER", "KERNEL", "PROCFS", "VERDICT"], lines)
    return [line[-1] for line in lines] == ["agree"] * len(units) * len(attempt_ids)


def show_records(job, agent):
    records = job.records(agent)
    lines = []
    for record in (records[attempt.attempt_id] for attempt in job.attempts):
        lines.append(
            [
                record["id"],
                shown(record["cpu_ns"], "s", 1e9, 2),
                *(shown(record[name], "MiB", MIB) for name in ("peak_memory_bytes", "input_bytes")),
                *(shown(record[name], "MB") for name in ("configured_mb", "rule_mb")),
            ]
        )
    print_table(["ATTEMPT", "CPU", "PEAK MEMORY", "SPLIT", "CONFIGURED", "RULE"], lines)


def demonstrate(cleanup):
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="taskmeter-demo-")))
    if (check := taskmeter("check", status=None)).returncode != 0:
        sys.exit(check.stdout + check.stderr)
    progress("Starting a one-node YARN")
    cluster = Cluster(quick_start=False)
    cleanup.callback(cluster.stop)
    cluster.start()

    progress("Starting the agent")
    agent = Agent(folder / "records.db", *cluster.agent_options)
    cleanup.callback(lambda: agent.process and agent.__exit__())
    agent.start()

    progress(f"Running a job with {len(INPUT_SIZES)} maps, whose heaps grow with their splits")
    job = cluster.submit("Work", cluster.inputs(*INPUT_SIZES), JOB, gate=True)
    for count in range(1, len(INPUT_SIZES) + 1):
        live = job.at_gate(count)
        progress(f"{count} of {len(INPUT_SIZES)} maps have read their input")

    progress("Checking the live attempts against /proc (taskmeter verify --pid)")
    agree = check_against_procfs(cluster, live)
    progress("Letting the job finish")
    if not job.wait().succeeded:
        sys.exit(f"The job failed: {job.diagnostics}")
    progress("What the agent stored (taskmeter report)")
    show_records(job, agent)
    faults = job.record_faults(agent)
    if faults or not agree:
        sys.exit("\n".join(faults) or "The kernel's figures and procfs differ.")
    progress("Each attempt in Hadoop's history has one record, with its container and split")
    progress("The largest map (taskmeter explain)")
    conf = cluster.conf_dir / "yarn-site.xml"
    largest = job.attempts[0].attempt_id
    print("\n" + taskmeter("explain", largest, "--store", agent.store, "--conf", conf).stdout)


def ignore_stop_signals():
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def stop(number, _):
    ignore_stop_signals()
    sys.exit(128 + number)


def main():
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    with ExitStack() as cleanup:
        try:
            demonstrate(cleanup)
        finally:
            ignore_stop_signals()
            progress("Cleaning up")


if __name__ == "__main__":
    main()
