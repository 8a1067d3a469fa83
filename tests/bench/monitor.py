"""CPU of one pass of the NodeManager's monitor over the reference node, by process-tree class."""

import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench.node import cpu_ns, reference_node
from harness import Agent
from service.tools import HADOOP_TREE, PLUGIN_TREE, java_command

ROUNDS, WARM_UP_ROUNDS, TARGET = 10, 5, 20


class Monitor:
    def __init__(self, stack, tree_class, agent, roots):
        command = java_command("MonitorCost", tree_class, agent.address, *roots)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.jvm = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
        self.agent = agent
        self.thread_ns = 0
        self.one_pass()

    def one_pass(self):
        """Milliseconds of CPU in the monitor's thread, its whole JVM and the agent."""
        pids = self.jvm.pid, self.agent.process.pid
        before = [self.thread_ns, *map(cpu_ns, pids)]
        print(file=self.jvm.stdin, flush=True)
        self.thread_ns, self.megabytes = map(int, self.jvm.stdout.readline().split())
        after = [self.thread_ns, *map(cpu_ns, pids)]
        return [(new - old) / 1e6 for old, new in zip(before, after, strict=True)]


def spread(values):
    return f"{statistics.median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        agent = stack.enter_context(Agent(folder / "records.db"))
        roots = stack.enter_context(reference_node())
        monitors = [Monitor(stack, name, agent, roots) for name in (HADOOP_TREE, PLUGIN_TREE)]
        rounds = [[m.one_pass() for m in monitors] for _ in range(WARM_UP_ROUNDS + ROUNDS)]
    hadoop, plugin = zip(*rounds[WARM_UP_ROUNDS:], strict=True)

    print(f"CPU for one pass over {len(roots)} containers, in ms: median (range) of {ROUNDS}")
    for name, passes, monitor in zip(
        ("Hadoop", "plug-in"), (hadoop, plugin), monitors, strict=True
    ):
        thread, jvm, served = map(spread, zip(*passes, strict=True))
        print(f"  {name:8} thread {thread}, JVM {jvm}, agent {served}; saw {monitor.megabytes} MB")
    ratios = [theirs[1] / (ours[1] + ours[2]) for theirs, ours in zip(hadoop, plugin, strict=True)]
    print(f"Hadoop's JVM over the plug-in's JVM and agent: {spread(ratios)}; target {TARGET}")
    assert monitors[1].megabytes > 0, "the plug-in saw no memory"
    return statistics.median(ratios) < TARGET


if __name__ == "__main__":
    sys.exit(main())
