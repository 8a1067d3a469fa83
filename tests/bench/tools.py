"""Starts taskmeter's agent and its peers."""

import os
import re
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from bench.node import cpu_ns
from bench.programs import Programs, properties, tracepoint_links
from harness import BUILD, TASKMETER, Agent, wait_for
from service.tools import free_port

direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def scrape(address):
    with direct.open(f"http://{address}/metrics", timeout=120) as response:
        return response.read().decode()


def metric(agent, name, label=None):
    """The sum of a metric's series, or of those that have the label."""
    lines = (re.split("[ {},]+", line) for line in scrape(agent.address).splitlines())
    lines = [words for words in lines if name in words[:3]]
    assert lines, f"the agent serves no {name}"
    return sum(float(words[-1]) for words in lines if words[0] == name and label in (None, *words))


def wait_for_tasks(agent, count):
    wait_for(lambda: metric(agent, "taskmeter_tasks") >= count, f"{count} tracked tasks")


@contextmanager
def running_agent(*options, program=TASKMETER):
    if "--nodemanager" not in options:
        options += ("--nodemanager", "none")
    with (
        tempfile.TemporaryDirectory(prefix="taskmeter-bench-") as folder,
        Agent(Path(folder, "records.db"), *options, program=program) as agent,
    ):
        yield agent


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **{"stdout": subprocess.DEVNULL, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def cpudist_programs():
    with running("/usr/sbin/cpudist") as cpudist:
        wait_for(lambda: tracepoint_links(cpudist.pid), "program of cpudist", 10)
        return Programs.of(cpudist.pid)


def wait_until_idle(pid):
    def idle():
        before = cpu_ns(pid)
        time.sleep(0.03)
        return cpu_ns(pid) == before and properties(f"/proc/{pid}/status")["State"][0] == "S"

    wait_for(idle, "end of a reading")


def metered(pid, take_reading):
    """A turn that takes one reading, and returns the milliseconds of CPU used since the last."""

    def turn():
        nonlocal spent
        take_reading()
        before, spent = spent, cpu_ns(pid)
        return (spent - before) / 1e6

    spent = 0
    # The first reading pays for starting up.
    turn()
    return turn


@contextmanager
def timed_poller(*command, **options):
    """Holds a tool that reads once a second stopped, but for one reading in each of its turns."""

    def take_reading():
        nonlocal due
        time.sleep(max(0, due - time.monotonic()))
        process.send_signal(signal.SIGCONT)
        time.sleep(0.02)
        wait_until_idle(process.pid)
        process.send_signal(signal.SIGSTOP)
        due = time.monotonic() + 1

    with running(*command, **options) as process:
        due = 0
        yield metered(process.pid, take_reading)


def pidstat():
    return timed_poller("pidstat", "1")


@contextmanager
def atop():
    # The empty variable keeps it from turning on process accounting for the host, and the
    # namespaces from finding its helper daemons.
    with tempfile.TemporaryDirectory(prefix="taskmeter-atop-") as folder:
        command = ["unshare", "--net", "--ipc", "atop", "-w", f"{folder}/log", "1"]
        with timed_poller(*command, env={"PATH": os.defpath, "ATOPACCT": ""}) as turn:
            yield turn


@contextmanager
def process_exporter():
    port = free_port()
    address = f"127.0.0.1:{port}"

    def listening():
        assert exporter.poll() is None, "process-exporter did not start"
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    # Its cheapest settings that still give each tree's CPU and RSS.
    options = ["-procnames=bash", "-threads=false", "-gather-smaps=false"]
    options += ["-web.listen-address", address]
    with running("prometheus-process-exporter", *options, stderr=subprocess.DEVNULL) as exporter:
        wait_for(listening, "process-exporter")
        yield metered(exporter.pid, lambda: scrape(address))


@contextmanager
def hadoop_trees(roots):
    def take_reading():
        print(file=java.stdin, flush=True)
        assert int(java.stdout.readline()) == len(roots), "Hadoop did not find every tree"

    classpath = f"{BUILD}/tests/bench:{(BUILD / 'hadoop.classpath').read_text().strip()}"
    command = ["java", "-cp", classpath, "PollTrees", *map(str, roots)]
    with running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java:
        # Lets the JIT compiler finish, as it long has in a NodeManager.
        for _ in range(2):
            take_reading()
        yield metered(java.pid, take_reading)
