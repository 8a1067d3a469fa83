"""What the agent learns of a real job's containers."""

import re
import subprocess
import time

import pytest
from harness import wait_for

SIZES = [3_000_001, 70_000, 0]


@pytest.fixture(scope="module")
def traced(cluster, agent, tmp_path_factory):
    """A finished job, and the agent's file calls: as its maps start, and while they only run."""
    trace = tmp_path_factory.mktemp("trace") / "calls"
    command = [
        "strace",
        "-fy",
        "-e",
        "trace=%file,%desc",
        "-o",
        trace,
        "-p",
        str(agent.process.pid),
    ]
    settings = {
        "mapreduce.job.name": "nightly é 2031-05-17",
        "mapreduce.job.queuename": "other",
        "taskmeter.job-key": "nightly",
        "mapreduce.job.reduces": 1,
        "mapreduce.job.reduce.slowstart.completedmaps": 1,
        "mapreduce.map.memory.mb": 500,
        "mapreduce.reduce.memory.mb": 600,
        "mapreduce.task.io.sort.mb": 20,
        "map.unit-input.length": 1_000_000,
        # These push all but the end of the command out of the kernel's view.
        "mapreduce.map.java.opts": "-Dpadding=" + "x" * 20_000,
        "yarn.app.mapreduce.am.command-opts": "-Xmx256m -Dpadding=" + "x" * 2_000,
    }
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
        try:
            assert "attached" in strace.stderr.readline()
            job = cluster.submit("Work", cluster.inputs(*SIZES), settings, gate=True)
            job.at_gate(len(SIZES))
            pids = cluster.container_pids()
            starting = trace.read_text()
            time.sleep(7)  # two of Hadoop's polling intervals
            running = trace.read_text().removeprefix(starting)
        finally:
            strace.terminate()
    assert job.wait().succeeded, job.diagnostics
    return job, pids, starting, running


def test_each_attempt_has_one_record_with_its_container_and_split(traced, agent):
    job = traced[0]
    assert [attempt.input_bytes for attempt in job.attempts] == [*SIZES, None]
    assert job.record_faults(agent) == []


def test_settings_grant_and_rule(traced, agent):
    job = traced[0]
    wait_for(lambda: job.master_container_id in job.records(agent), "master's record")
    records = job.records(agent)
    names = ("kind", "configured_mb", "granted_mb", "rule_mb", "sort_mb")
    assert [tuple(records[id][name] for name in names) for id in sorted(records)] == [
        ("map", 500, 512, 1501, 20),
        ("map", 500, 512, 35, 20),
        ("map", 500, 512, 0, 20),
        ("reduce", 600, 640, None, None),
        ("app-master", 640, 640, None, None),
    ]
    common = {
        "job_id": job.id,
        "user": "root",
        "queue": "other",
        "job_name": "nightly é 2031-05-17",
        "job_key": "nightly",
        "granted_source": "nodemanager",
        "vmem_checked": False,
        "vcores": 1,
        "end_reason": "finished",
        "partial": False,
    }
    for record in records.values():
        assert {name: record[name] for name in common} == common
        assert record["estimated_grant_mb"] == record["granted_mb"]


def test_no_procfs_read_while_containers_run(traced):
    _, pids, starting, running = traced
    # Containers that other programs start meanwhile are looked at once, as these were.
    ours = re.compile(rf"/proc(?!/\d|/self/fd/)|/proc/({'|'.join(map(str, pids))})\b")
    assert ours.search(starting)
    assert [line for line in running.splitlines() if ours.search(line)] == []


def test_combined_split(cluster, agent):
    text_format = "org.apache.hadoop.mapreduce.lib.input.CombineTextInputFormat"
    sizes = range(1000, 1300)
    job = cluster.run(
        "Work", cluster.inputs(*sizes), {"mapreduce.job.inputformat.class": text_format}
    )
    assert [attempt.input_bytes for attempt in job.attempts] == [sum(sizes)]
    assert job.record_faults(agent) == []
