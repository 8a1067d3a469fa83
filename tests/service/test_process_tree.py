"""The plug-in beside Hadoop's own class, on the same real processes."""

import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from harness import BUILD, Agent, wait_for
from service.tools import HADOOP_TREE, MIB, NOBODY, PLUGIN_TREE, free_port, java_command

JAVA8 = BUILD / "java8/bin/java"
SIZES = "rss", "aged_rss", "vmem", "aged_vmem"


@pytest.fixture(scope="module")
def update():
    """A function that updates Hadoop's tree and the plug-in's, and gives both readings."""
    command = java_command("TreeDriver", java=JAVA8 if JAVA8.exists() else "java")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:

        def ask(*words):
            print(*words, file=jvm.stdin, flush=True)
            return SimpleNamespace(**json.loads(jvm.stdout.readline()))

        yield lambda address, pid, *settings: [
            ask(tree, pid, f"taskmeter.agent.address={address}", *settings)
            for tree in (HADOOP_TREE, PLUGIN_TREE)
        ]


def agreed(readings, from_agent=True):
    hadoop, ours = readings
    assert ours.from_agent == from_agent
    for size in SIZES:
        # RSS in /proc/PID/stat trails by up to a batch of pages for each counter and CPU.
        slack = 0 if "vmem" in size else os.cpu_count() * MIB
        assert getattr(ours, size) == pytest.approx(getattr(hadoop, size), abs=slack), size
    assert (ours.leads_group, ours.dump_lines) == (hadoop.leads_group, hadoop.dump_lines)
    return ours


@pytest.mark.skipif(not JAVA8.exists(), reason="needs micromamba, to fetch Java 8")
def test_runs_on_java_8(agent, container, update):
    assert agreed(update(agent.address, container().pid)).java == "1.8"


def test_spikes_and_forks_are_judged_as_hadoop_judges_them(agent, container, update):
    task = container()
    task.hold(100)
    first = agreed(update(agent.address, task.pid))
    assert first.rss > 100 * MIB and first.aged_rss == 0 and first.cpu_percent == -1

    task.do("hold(300).close()")
    assert agreed(update(agent.address, task.pid)).aged_rss < 125 * MIB

    task.do("child(lambda: None)")
    forked = agreed(update(agent.address, task.pid))
    assert forked.rss > 200 * MIB and forked.aged_rss < 125 * MIB
    assert agreed(update(agent.address, task.pid)).aged_rss > 200 * MIB

    task.do("held.madvise(mmap.MADV_DONTNEED)")
    assert agreed(update(agent.address, task.pid)).rss < 135 * MIB


def test_memory_that_a_sleeping_task_has_lost_does_not_count(agent, container, update):
    """As when the kernel reclaims pages: the task neither runs nor takes a lock."""
    task = container()
    file = task.do("(file := os.memfd_create('pages'))")
    task.do(f"os.posix_fallocate(file, 0, {100 * MIB})")
    task.do("(pages := mmap.mmap(file, 0, mmap.MAP_SHARED | mmap.MAP_POPULATE)) and None")
    assert agreed(update(agent.address, task.pid)).rss > 100 * MIB
    os.truncate(f"/proc/{task.worker}/fd/{file}", 0)
    assert agreed(update(agent.address, task.pid)).rss < 25 * MIB


def test_the_pid_may_be_the_root_as_under_linux_container_executor(agent, container, update):
    agreed(update(agent.address, container().root))


def test_a_daemon_that_left_the_session_is_not_held_against_the_task(agent, container, update):
    task = container()
    keep_pid = f"open('{task.folder}/daemon', 'w').write(str(os.getpid()))"
    task.do(f"child(lambda: child(lambda: (os.setsid(), {keep_pid}, hold(100))), wait=True)")
    try:
        assert agreed(update(agent.address, task.pid)).rss < 50 * MIB
    finally:
        os.kill(int((task.folder / "daemon").read_text()), signal.SIGKILL)


def test_an_orphan_in_the_session_counts(agent, container, update):
    task = container()
    task.do("child(lambda: child(lambda: hold(100)), wait=True)")
    _, ours = update(agent.address, task.pid)
    assert ours.from_agent and ours.rss > 100 * MIB


def test_cpu_includes_children_that_polling_misses(agent, container, update):
    task = container()
    hadoop_before, before = update(agent.address, task.pid)
    task.do("child(lambda: burn(0.4), wait=True)")
    hadoop, ours = update(agent.address, task.pid)
    assert hadoop.cpu_ms - hadoop_before.cpu_ms < 50
    assert 399 <= ours.cpu_ms - before.cpu_ms < 450
    assert 0 < ours.cpu_percent <= 101


def test_falls_back_while_the_agent_is_away(root, tmp_path, container, update):
    address = f"127.0.0.1:{free_port()}"
    agent = Agent(tmp_path / "r.db", listen=address)
    with agent:
        task = container()
        task.hold(100)
        task.do("child(lambda: burn(0.3), wait=True)")
        totals = [agreed(update(address, task.pid)).cpu_ms]
    update(address, task.pid)
    totals.append(agreed(update(address, task.pid), from_agent=False).cpu_ms)
    task.do("burn(0.2)")
    totals.append(agreed(update(address, task.pid), from_agent=False).cpu_ms)
    with agent:
        wait_for(lambda: update(address, task.pid)[1].from_agent, "return to the agent")
        totals.append(agreed(update(address, task.pid)).cpu_ms)
        agent.process.send_signal(signal.SIGSTOP)
        try:
            totals.append(agreed(update(address, task.pid), from_agent=False).cpu_ms)
        finally:
            agent.process.send_signal(signal.SIGCONT)
    assert totals == sorted(totals) and 180 <= totals[2] - totals[1] <= 240


def test_falls_back_where_the_agent_cannot_speak_for_hadoop(agent, container, update):
    task = container()
    agreed(update(agent.address, task.worker), from_agent=False)
    agreed(update("no-port", task.pid), from_agent=False)
    smaps = "yarn.nodemanager.container-monitor.procfs-tree.smaps-based-rss.enabled=true"
    agreed(update(agent.address, task.pid, smaps), from_agent=False)
    assert agreed(update(agent.address, 0), from_agent=False).rss == -1
    assert update(agent.address, task.pid)[1].from_agent
    task.end()
    assert agreed(update(agent.address, task.pid), from_agent=False).rss == -1


@pytest.mark.parametrize("uid, believed", [(0, True), (NOBODY, False)])
def test_only_root_is_believed(container, update, uid, believed):
    server = """
import socket
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
client, _ = listener.accept()
while client.recv(999):
    client.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 10\\r\\n\\r\\n0\\n1 1 7 7\\n")
"""
    command = [sys.executable, "-c", server]
    with subprocess.Popen(command, user=uid, cwd="/", stdout=subprocess.PIPE) as stand_in:
        _, ours = update(f"127.0.0.1:{int(stand_in.stdout.readline())}", container().pid)
        stand_in.kill()
    assert (ours.rss == 7) == believed
