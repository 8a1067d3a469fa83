"""The rows that run on the reference node."""

import os
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench import tools
from bench.figures import at_most, heading, interleave, show
from bench.node import context_switches, cpu_ns, reference_node
from bench.programs import Programs, open_files, properties, run_time_counted
from bench.slowdown import dispatch_ns

MIB = 1 << 20
CAPACITY_TREES = 10_000


class Second(NamedTuple):
    """What one second with one scrape cost. Times are milliseconds of CPU."""

    agent: float
    programs: float
    clock_reads: float
    events: float
    switches: float

    @property
    def total(self):
        return self.agent + self.programs


def scraped_second(agent, programs, floor):
    def counters():
        return (
            cpu_ns(agent.process.pid) / 1e6,
            programs.total("run_time_ns") / 1e6,
            floor.total("run_time_ns") / 1e6,
            programs.total("run_cnt"),
            context_switches(),
        )

    with floor.attached(), run_time_counted():
        start, before = time.monotonic(), counters()
        time.sleep(0.5)
        tools.scrape(agent.address)
        time.sleep(max(0, start + 1 - time.monotonic()))
        return Second(*(now - then for now, then in zip(counters(), before, strict=True)))


@contextmanager
def watched_node():
    """Yields the containers' roots, and a turn that measures one Second."""
    with (
        tools.running_agent() as agent,
        reference_node() as roots,
        Programs.of(agent.process.pid) as programs,
        programs.floor() as floor,
    ):
        tools.wait_for_tasks(agent, len(roots))
        yield roots, partial(scraped_second, agent, programs, floor)


def node_row(options):
    dispatch_ms = dispatch_ns(options.seconds / 10) / 1e6
    with watched_node() as (roots, our_turn), ExitStack() as stack:
        pollers = {
            "pidstat": stack.enter_context(tools.pidstat()),
            "atop": stack.enter_context(tools.atop()),
            "process-exporter": stack.enter_context(tools.process_exporter()),
            "Hadoop": stack.enter_context(tools.hadoop_trees(roots)),
        }
        rounds = interleave({"taskmeter": our_turn, **pollers}, options.seconds)
    ours = [costs["taskmeter"] for costs in rounds]

    heading("node: CPU a second on the reference node, read once a second", rounds)
    show("context switches", (second.switches for second in ours), "/s")
    show("the agent", (second.agent for second in ours), "ms")
    show("its BPF programs", (second.programs for second in ours), "ms")
    show("  of which the floor: timing them", (second.clock_reads for second in ours), "ms")
    show("taskmeter, both sides", (second.total for second in ours), "ms")
    with_dispatch = [second.total + second.events * dispatch_ms for second in ours]
    show("  with the kernel's calls to the programs", with_dispatch, "ms")
    for name in pollers:
        show(name, (costs[name] for costs in rounds), "ms")
    for name in pollers:
        limit = {"pidstat": 1 / 10, "Hadoop": 1 / 200}.get(name)
        report = partial(at_most, limit) if limit else show
        report(f"taskmeter / {name}", (costs["taskmeter"].total / costs[name] for costs in rounds))

    def break_even(poller_ms, second):
        switch_ms = (second.programs + second.events * dispatch_ms) / second.switches
        return (poller_ms - second.agent) / switch_ms

    for name in pollers:
        rates = (break_even(costs[name], costs["taskmeter"]) for costs in rounds)
        show(f"{name} wins above, in switches", rates, "/s")


def idle_row(options):
    with watched_node() as (_, our_turn):

        def crowded_turn():
            with reference_node(containers=0, idle=7200):
                return settled_turn()

        def settled_turn():
            # The kernel frees ended processes for a while after they are reaped.
            time.sleep(0.3)
            return our_turn()

        rounds = interleave({800: settled_turn, 8000: crowded_turn}, options.seconds)
    heading("idle: taskmeter's CPU a second with ten times the idle processes", rounds)
    for idle in 800, 8000:
        show(f"{idle:,} idle processes", (costs[idle].total for costs in rounds), "ms")
    at_most(1.2, "8,000 / 800", (costs[8000].total / costs[800].total for costs in rounds))


def memory_of(agent):
    """MiB: private, private with the clean file pages that no other process maps, and maps."""
    pid = agent.process.pid
    rollup = properties(f"/proc/{pid}/smaps_rollup")

    def pages(*names):
        return sum(int(rollup[name].split()[0]) for name in names) / 1024

    maps = {file["map_id"]: int(file["memlock"]) for file in open_files(pid) if "map_type" in file}
    # The kernel's figure leaves out the entries of task storage, which the agent counts.
    map_bytes = max(sum(maps.values()), tools.metric(agent, "taskmeter_bpf_map_bytes"))
    unique = pages("Private_Clean", "Private_Dirty", "Swap")
    return pages("Anonymous", "Swap"), unique, map_bytes / MIB


def memory_row(options):
    # Nothing listens there, but the agent then loads what it takes to ask.
    asking = ["--nodemanager", "http://127.0.0.1:1"]
    with tools.running_agent(*asking) as agent, reference_node() as roots:
        tools.wait_for_tasks(agent, len(roots))
        for _ in range(round(20 * options.seconds)):
            tools.scrape(agent.address)
        private, unique, maps = memory_of(agent)
    heading("memory: on the reference node")
    at_most(8, "the agent's private memory", [private], "MiB")
    show("  with file pages that only it maps", [unique], "MiB")
    at_most(8, "its BPF maps", [maps], "MiB")


def capacity_row(_):
    trees, wanted_threads, spare_pids = CAPACITY_TREES, 10, 5_000
    limit = min(int(Path(f"/proc/sys/kernel/{n}").read_text()) for n in ("pid_max", "threads-max"))
    threads = min(wanted_threads, (limit - spare_pids) // trees)
    variable = f"TASKMETER_BENCH_{os.getpid()}"
    heading(f"capacity: {trees:,} trees and {trees * threads:,} threads")
    if threads < wanted_threads:
        print(
            "  SKIPPED at 100,000 threads: raise kernel.pid_max and kernel.threads-max to 131072."
        )
    if threads < 1:
        return
    with (
        tools.running_agent("--track-env", variable) as agent,
        reference_node(containers=trees, threads=threads, idle=0, variable=variable),
    ):
        with suppress(AssertionError):
            tools.wait_for_tasks(agent, trees)
        at_most(0, "trees not tracked", [max(0, trees - tools.metric(agent, "taskmeter_tasks"))])
        lost = tools.metric(agent, "taskmeter_losses_total", 'cause="untracked_member"')
        at_most(0, "threads not tracked", [lost])
        private, _, maps = memory_of(agent)
    show("the agent's private memory", [private], "MiB")
    show("its BPF maps", [maps], "MiB")
