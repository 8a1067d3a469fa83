"""Each end_reason on a real container, against Hadoop's own diagnostics."""

import json
import os
import signal
import sys
from urllib.request import urlopen

import pytest
from harness import rows, taskmeter, wait_for
from memory_group import memory_group

HOLD = f"exec {sys.executable} -c 'import time; held = b\"x\" * (%d << 20); time.sleep(600)'"
# A map's number, its reason, and what Hadoop says of it.
ENDINGS = [
    (0, "heap-exhausted", "Java heap space"),
    (1, "physical-limit", "beyond the 'PHYSICAL' memory limit"),
    (2, "kernel-oom", "work.command failed"),
    (3, "failed", "work.command failed"),
    (4, "killed", "Exit code is 137"),
    (5, "preempted", "preempted"),
    (6, "finished", ""),
]


def containers_known_to(cluster):
    with urlopen(f"{cluster.nodemanager}/ws/v1/node/containers") as answer:
        return answer.read().decode()


def preempt_ahead_of_its_master(cluster, victim):
    """The master too stops a container that it has lost, and a node keeps only the first reason."""

    def runs():
        containers = json.loads(containers_known_to(cluster))["containers"]["container"]
        return any(each["id"] == victim and each["state"] == "RUNNING" for each in containers)

    masters = list(cluster.pids_with_argument("org.apache.hadoop.mapreduce.v2.app.MRAppMaster"))
    assert masters
    for pid in masters:
        os.kill(pid, signal.SIGSTOP)
    try:
        cluster.preempt(victim)
        wait_for(lambda: not runs(), "stop by the ResourceManager")
    finally:
        for pid in masters:
            os.kill(pid, signal.SIGCONT)


@pytest.fixture(scope="module")
def job(cluster, agent):
    marker = cluster.new_path("to-preempt")
    with memory_group(f"taskmeter-test-{os.getpid()}", 32) as members:
        command = f"""case $1 in
            *_000001_0) {HOLD % 450};;
            *_000002_0) echo $$ >{members}; {HOLD % 100};;
            *_000003_0) exit 1;;
            *_000004_0) kill -KILL $PPID;;
            *_000005_0) echo $CONTAINER_ID >{marker}; sleep 600;;
        esac"""
        settings = {
            "mapreduce.job.name": "endings",
            "mapreduce.map.memory.mb": 512,
            "mapreduce.map.failures.maxpercent": 100,
            "mapreduce.job.maxtaskfailures.per.tracker": 100,
            "mapreduce.map.java.opts": "-Xmx128m",
            "work.heap-per-input": 30,
            "work.command": command,
        }
        inputs = cluster.inputs(5 << 20, *[1 << 20] * (len(ENDINGS) - 1))
        job = cluster.submit("Work", inputs, settings)
        victim = wait_for(lambda: marker.exists() and marker.read_text().strip(), "victim", 600)
        # The agent is held up, as on a busy node, until the REST service has forgotten the victim.
        agent.process.send_signal(signal.SIGSTOP)
        try:
            preempt_ahead_of_its_master(cluster, victim)
            wait_for(lambda: victim not in containers_known_to(cluster), "forgetting")
        finally:
            agent.process.send_signal(signal.SIGCONT)
        job.wait()
    wait_for(lambda: len(job.records(agent)) >= len(job.attempts), "records")
    return job


def first_try(job, number):
    return next(a for a in job.attempts if a.attempt_id.endswith(f"_{number:06}_0"))


def explained(attempt, agent):
    (row,) = rows("explain", attempt.attempt_id, "--store", agent.store)
    return row


@pytest.mark.parametrize(("number", "reason", "hadoop_says"), ENDINGS)
def test_reason(job, agent, number, reason, hadoop_says):
    attempt = first_try(job, number)
    assert hadoop_says in attempt.diagnostics
    assert explained(attempt, agent)["end_reason"] == reason
    page = taskmeter("explain", attempt.container_id, "--store", agent.store).stdout
    assert f"How it ended: {reason}\n" in page


def test_a_limit_kill_names_the_holder_and_a_larger_size(job, agent):
    attempt = first_try(job, 1)
    row = explained(attempt, agent)
    holder = row["peak_processes"][0]
    assert holder["comm"].startswith("python")
    assert row["request_mb"] << 20 > row["peak_rss_bytes"] > 512 << 20
    page = taskmeter("explain", attempt.attempt_id, "--store", agent.store).stdout
    assert f"{holder['comm']} (pid {holder['pid']})" in page
    assert "-Dmapreduce.map.memory.mb=" in page.replace("-D ", "-D")


def test_a_full_heap_gets_a_larger_heap(job, agent):
    assert explained(first_try(job, 0), agent)["heap_mb"] > 128
