"""The figures that the agent notes from a task's log, when the task logs without pause."""

import re
from pathlib import Path

from cli.test_containers import Container, agent, disk  # noqa: F401

LINES = 50_000


def wake_ups(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.M)[1])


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
