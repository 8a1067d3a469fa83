"""The rows that time a tight loop with and without programs attached."""

import os
import random
import subprocess
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from typing import NamedTuple

from bench.figures import (
    at_most,
    divide,
    estimate,
    heading,
    interleave,
    not_above_noise,
    show,
    subtract,
)
from bench.node import cpu_ns
from bench.programs import Programs
from bench.tools import cpudist_programs, running, running_agent, wait_for_tasks
from harness import BUILD, TASKMETER

CPUS = sorted(os.sched_getaffinity(0))
VARIABLES = 60
# Long enough to hold timer ticks, and short enough that most slices meet no other noise.
SLICE_MS = 8
container_numbers = count(2)


class Loop:
    """Processes of loops.c that run at once, each on its own list of CPUs."""

    def __init__(self, kind, tracked, placement=(CPUS[-1:],), slice_ms=SLICE_MS):
        self.kind, self.tracked, self.placement, self.slice_ms = kind, tracked, placement, slice_ms
        self.processes = []

    def environment(self):
        variables = {f"VARIABLE_{n}": "x" * 32 for n in range(VARIABLES - self.tracked)}
        if self.tracked:
            number = next(container_numbers)
            variables["CONTAINER_ID"] = f"container_{os.getpid()}_0001_01_{number:06}"
        return variables

    def start(self, stack):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        for cpus in self.placement:
            command = [BUILD / "tests/bench/loops", self.kind, *map(str, cpus)]
            process = running(*command, env=self.environment(), **pipes)
            self.processes.append(stack.enter_context(process))
        self.time()

    def time(self, milliseconds=None):
        """Nanoseconds an operation."""
        for process in self.processes:
            print(milliseconds or self.slice_ms, file=process.stdin, flush=True)
        return sum(float(each.stdout.readline()) for each in self.processes) / len(self.processes)

    def agent_share(self, agent, milliseconds=250):
        """The agent's own CPU while this loop runs, in nanoseconds an operation."""
        before = cpu_ns(agent.process.pid)
        operation_ns = self.time(milliseconds)
        return (cpu_ns(agent.process.pid) - before) * operation_ns / (milliseconds * 1e6)


class Timing(NamedTuple):
    bare: float
    added: float


class Timings:
    """A Timing of each loop under each tool, round by round."""

    def __init__(self, rounds):
        self.rounds = rounds

    def bare(self, tool, loop):
        return [timings[tool][loop].bare for timings in self.rounds]

    def added(self, tool, loop):
        return [timings[tool][loop].added for timings in self.rounds]

    def percent(self, tool, loop):
        return [100 * ratio for ratio in divide(self.added(tool, loop), self.bare(tool, loop))]

    def show(self, loop):
        show(f"{loop}: bare", self.bare("taskmeter", loop), "ns")
        for tool in sorted(self.rounds[0]):
            show(f"{loop}: {tool} adds", self.added(tool, loop), "ns")
        if "other build" in self.rounds[0]:
            difference = subtract(self.added("taskmeter", loop), self.added("other build", loop))
            show(f"{loop}: taskmeter less the other build", difference, "ns")


@contextmanager
def kept_off(cpu):
    os.sched_setaffinity(0, set(CPUS) - {cpu} or CPUS)
    try:
        yield
    finally:
        os.sched_setaffinity(0, CPUS)


def time_under(programs, loops, agent_shares):
    """A shared host's speed drifts within a second, so bare slices stand on both sides."""
    # So that no loop is always the first after the attach.
    order = random.sample(list(loops), len(loops))

    def time_each():
        return {name: loops[name].time() for name in order}

    before = time_each()
    with programs.attached():
        during = time_each()
    after = time_each()
    bare = {name: (before[name] + after[name]) / 2 for name in loops}
    return {
        name: Timing(bare[name], during[name] - bare[name] + agent_shares.get(name, 0))
        for name in loops
    }


def measure(loops, seconds, against=None, peers=()):
    """Starts the loops under real agents, and then times them under those agents' programs."""
    builds = {"taskmeter": TASKMETER, **({"other build": against} if against else {})}
    trees = sum(len(loop.placement) for loop in loops.values() if loop.tracked)
    with ExitStack() as stack:
        tools = {name: stack.enter_context(borrow()) for name, borrow in dict(peers).items()}
        shares = {}
        with ExitStack() as running_agents:
            agents = {
                name: running_agents.enter_context(running_agent(program=program))
                for name, program in builds.items()
            }
            for loop in loops.values():
                loop.start(stack)
            for tool, agent in agents.items():
                wait_for_tasks(agent, trees)
                shares[tool] = {name: loop.agent_share(agent) for name, loop in loops.items()}
                tools[tool] = stack.enter_context(Programs.of(agent.process.pid))
        tools["floor"] = stack.enter_context(tools["taskmeter"].floor())

        turns = {
            tool: partial(time_under, programs, loops, shares.get(tool, {}))
            for tool, programs in tools.items()
        }
        with kept_off(CPUS[-1]):
            return Timings(interleave(turns, seconds))


def tracked_and_not(kind, suffix="", **options):
    return {
        f"tracked{suffix}": Loop(kind, tracked=True, **options),
        f"untracked{suffix}": Loop(kind, tracked=False, **options),
    }


def dispatch_ns(seconds):
    """What calling an empty program adds to a switch: the kernel's run time leaves it out."""
    timings = measure({"loop": Loop("switch", tracked=False)}, seconds)
    return max(0, estimate(timings.added("floor", "loop")).median)


def switch_row(options):
    loops = tracked_and_not("switch")
    timings = measure(loops, options.seconds, options.against, {"cpudist": cpudist_programs})
    heading("switch: one context switch between two processes on a pipe", timings.rounds)
    for loop in loops:
        timings.show(loop)
        ratios = divide(timings.added("taskmeter", loop), timings.added("cpudist", loop))
        at_most(0.4, f"{loop}: taskmeter / cpudist", ratios)


def percent_row(title, loops, limit, options, longer=1):
    timings = measure(loops, options.seconds * longer, options.against)
    heading(title, timings.rounds)
    for loop in loops:
        timings.show(loop)
        show(f"{loop}: the floor's slowdown", timings.percent("floor", loop), "%")
        at_most(limit, f"{loop}: slowdown", timings.percent("taskmeter", loop), "%")


def fault_row(options):
    # Its limit is the narrowest, so it needs more rounds to settle.
    percent_row("fault: one anonymous page fault", tracked_and_not("fault"), 2, options, longer=3)


def exec_row(options):
    title = f"exec: fork, exec and exit, with {VARIABLES} variables"
    percent_row(title, tracked_and_not("exec", slice_ms=2 * SLICE_MS), 6, options)


def mmap_row(options):
    loops = tracked_and_not("mmap") | tracked_and_not("mmap-touch", ", one page used")
    percent_row("mmap: mmap and munmap of 64 KiB", loops, 10, options)


def contention_row(options):
    loops = {
        "one tree": Loop("thread-switch", tracked=True, placement=[CPUS]),
        "a tree a CPU": Loop("thread-switch", tracked=True, placement=[[cpu] for cpu in CPUS]),
    }
    timings = measure(loops, options.seconds, options.against)
    heading(f"contention: one switch, with threads switching on {len(CPUS)} CPUs", timings.rounds)
    for loop in loops:
        timings.show(loop)
    shared, separate = (timings.added("taskmeter", loop) for loop in loops)
    not_above_noise("sharing a tree adds", subtract(shared, separate), "ns")
