"""The figures that the agent notes from a task's log."""

import re
from pathlib import Path

from cli.test_containers import Container, agent, disk  # noqa: F401

LINES = 50_000


def wake_ups(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[1])


def test_a_mark_has_the_cpu_that_is_not_yet_counted(agent, disk):  # noqa: F811
    container = Container(disk)
    # Less CPU than the programs wait for before they count a JVM's.
    task = f"""exec >>{container.syslog}; sleep 1
        i=0; while [ $((i += 1)) -le 20000 ]; do :; done
        echo ' Using ResourceCalculatorProcessTree : [ ]'; sleep 1
        read used _ </proc/$$/schedstat; echo $used"""
    container.run(task)
    record = container.record(agent)
    jvm_ns = int(container.syslog.read_text().split()[-1])
    assert jvm_ns > 5e6
    assert record["cpu_ns"] - jvm_ns / 2 < record["baseline_cpu_ns"] <= record["cpu_ns"]


def test_a_log_that_appears_later_is_followed_from_the_end_of_set_up(agent, disk):  # noqa: F811
    container = Container(disk)
    container.syslog.unlink()
    task = f"""sleep 1; exec >>{container.syslog}; echo starting; rm job.xml
        echo ' Using ResourceCalculatorProcessTree : [ ]'; sleep 1
        i=0; while [ $((i += 1)) -le 200000 ]; do :; done
        echo "Task '{container.attempt}' done."; sleep 1"""
    container.run(task)
    record = container.record(agent)
    assert 0 < record["baseline_cpu_ns"] < 0.5 * record["cpu_ns"] < record["last_update_cpu_ns"]


def test_a_tasks_own_done_line_does_not_end_the_marks(agent, disk):  # noqa: F811
    container = Container(disk)
    task = f"""exec >>{container.syslog}; sleep 1; echo "Step 'one' done."; sleep 1
        i=0; while [ $((i += 1)) -le 200000 ]; do :; done
        echo "Task '{container.attempt}' done."; sleep 1"""
    container.run(task)
    record = container.record(agent)
    assert record["last_update_cpu_ns"] > 0.9 * record["cpu_ns"]


def test_a_flood_of_lines_costs_few_wake_ups_and_no_mark(agent, disk):  # noqa: F811
    container = Container(disk)
    # Each pause gives the agent time to see a line while the task is still there to measure.
    task = f"""exec >>{container.syslog}; sleep 1
        echo ' Using ResourceCalculatorProcessTree : [ ]'; sleep 1
        i=0; while [ $((i += 1)) -le {LINES} ]; do echo line $i; done
        echo "Task '{container.attempt}' done."; sleep 1"""
    before = wake_ups(agent.process.pid)
    container.run(task)
    woken = wake_ups(agent.process.pid) - before
    record = container.record(agent)
    assert woken < 400 + 100 * record["wall_ns"] / 1e9
    flood = record["last_update_cpu_ns"] - record["baseline_cpu_ns"]
    assert 0 < record["baseline_cpu_ns"] < flood
    assert record["last_update_cpu_ns"] > 0.9 * record["cpu_ns"]
