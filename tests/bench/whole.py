"""The rows that time whole commands, starting and stopping a real agent between them."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from functools import partial

from bench.figures import at_most, divide, heading, interleave, not_above_noise, show, subtract
from bench.node import cpu_ns
from bench.programs import Programs, run_time_counted
from bench.slowdown import CPUS
from bench.tools import metric, running_agent, wait_until_idle
from hadoop import demo
from hadoop.cluster import Cluster
from harness import PROJECT, TASKMETER, wait_for


def seconds_of(work):
    start = time.monotonic()
    work()
    return time.monotonic() - start


def count_stored(agent):
    """Without starting `report`, whose events would be charged to the work."""
    with closing(sqlite3.connect(f"file:{agent.store}?mode=ro", uri=True)) as store:
        return store.execute("SELECT count(*) FROM records").fetchone()[0]


def own_shares(work, trees, agent_options, seconds):
    """The agent's and the programs' CPU, in percent of the trees': for a new agent's first run of
    the work, and for each later one. Counting slows the work."""
    with (
        running_agent(*agent_options) as agent,
        Programs.of(agent.process.pid) as programs,
        run_time_counted(),
    ):

        def costs():
            wait_until_idle(agent.process.pid)
            return cpu_ns(agent.process.pid), programs.total("run_time_ns")

        def turn():
            stored = count_stored(agent) + trees
            trees_before, before = metric(agent, "taskmeter_cpu_seconds_total"), costs()
            work()
            wait_for(lambda: count_stored(agent) >= stored, "the work's records")
            sides = subtract(costs(), before)
            trees_ns = 1e9 * (metric(agent, "taskmeter_cpu_seconds_total") - trees_before)
            return [100 * side / trees_ns for side in sides]

        return turn(), [shares["run"] for shares in interleave({"run": turn}, seconds)]


def compare_with_bare(title, work, trees, agent_options, seconds):
    def watched():
        with running_agent(*agent_options):
            return seconds_of(work)

    # These runs also warm the caches.
    first, later = own_shares(work, trees, agent_options, seconds)
    turns = {"bare": partial(seconds_of, work), "watched": watched}
    rounds = interleave(turns, seconds)
    bare, watched = ([times[name] for times in rounds] for name in ("bare", "watched"))
    heading(title, rounds)
    show("bare", bare, "s")
    show("under the agent", watched, "s")
    not_above_noise("slowdown", (100 * (ratio - 1) for ratio in divide(watched, bare)), "%")
    show("the agent's CPU / the job's", (agent for agent, _ in later), "%")
    show("its programs' run time / the job's CPU", (programs for _, programs in later), "%")
    at_most(0.3, "both sides / the job's CPU", map(sum, later), "%")
    show("the same in a new agent's first run", [sum(first)], "%")


def job_row(options):
    with Cluster(quick_start=False) as cluster:
        inputs = cluster.inputs(*demo.INPUT_SIZES)

        def run_job():
            job = cluster.run("Work", inputs, demo.JOB)
            assert job.succeeded, job.diagnostics

        title, containers = "job: the demo's job", len(demo.INPUT_SIZES) + 2
        compare_with_bare(title, run_job, containers, cluster.agent_options, options.seconds)


def build_row(options):
    variable = f"TASKMETER_BENCH_{os.getpid()}"
    with tempfile.TemporaryDirectory(prefix="taskmeter-build-") as folder:
        # Those in probe/ need the BPF object, which takes one CPU alone.
        sources = sorted({*PROJECT.glob("user/*/*.c")} - {*PROJECT.glob("user/probe/*.c")})
        shutil.copytree(
            PROJECT, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("build", ".git")
        )
        objects = [f"build/{path.relative_to(PROJECT).with_suffix('.o')}" for path in sources]
        command = ["make", "-s", f"-j{len(CPUS)}", "GENERATED=", "--always-make", *objects]
        environment = {"PATH": os.environ["PATH"], variable: "build"}
        build = partial(
            subprocess.run,
            command,
            cwd=folder,
            env=environment,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        title = f"build: make -j{len(CPUS)} of {len(objects)} of this project's C files"
        compare_with_bare(title, build, 1, ["--track-env", variable], options.seconds)


def start_row(options):
    def turn(*command):
        run = partial(subprocess.run, command, check=True, stderr=subprocess.DEVNULL)
        return lambda: 1000 * seconds_of(run)

    turns = {"true": turn("true"), "run": turn(TASKMETER, "run", "--", "true")}
    rounds = interleave(turns, options.seconds / 3)
    heading("start: a command that does nothing", rounds)
    show("true", (times["true"] for times in rounds), "ms")
    at_most(100, "taskmeter run -- true", (times["run"] for times in rounds), "ms")
