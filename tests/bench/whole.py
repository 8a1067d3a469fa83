"""The rows that time whole commands, starting and stopping a real agent between them."""

import os
import shutil
import subprocess
import tempfile
import time
from functools import partial

from bench.figures import at_most, divide, heading, interleave, not_above_noise, show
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


def own_share(work, agent_options):
    """The agent's and the programs' CPU, in percent of the trees'. Counting slows the work."""
    with (
        running_agent(*agent_options) as agent,
        Programs.of(agent.process.pid) as programs,
        run_time_counted(),
    ):
        before = cpu_ns(agent.process.pid)
        work()
        wait_for(agent.records, "records")
        wait_until_idle(agent.process.pid)
        sides = cpu_ns(agent.process.pid) - before, programs.total("run_time_ns")
        trees_ns = 1e9 * metric(agent, "taskmeter_cpu_seconds_total")
        return [100 * side / trees_ns for side in sides]


def compare_with_bare(title, work, agent_options, seconds):
    def watched():
        with running_agent(*agent_options):
            return seconds_of(work)

    # This run also warms the caches.
    agent_share, programs_share = own_share(work, agent_options)
    turns = {"bare": partial(seconds_of, work), "watched": watched}
    rounds = interleave(turns, seconds)
    bare, watched = ([times[name] for times in rounds] for name in ("bare", "watched"))
    heading(title, rounds)
    show("bare", bare, "s")
    show("under the agent", watched, "s")
    not_above_noise("slowdown", (100 * (ratio - 1) for ratio in divide(watched, bare)), "%")
    show("the agent's CPU / the job's", [agent_share], "%")
    show("its programs' run time / the job's CPU", [programs_share], "%")
    at_most(0.3, "both sides / the job's CPU", [agent_share + programs_share], "%")


def job_row(options):
    with Cluster(quick_start=False) as cluster:
        inputs = cluster.inputs(*demo.INPUT_SIZES)

        def run_job():
            job = cluster.run("Work", inputs, demo.JOB)
            assert job.succeeded, job.diagnostics

        compare_with_bare("job: the demo's job", run_job, cluster.agent_options, options.seconds)


def build_row(options):
    variable = f"TASKMETER_BENCH_{os.getpid()}"
    with tempfile.TemporaryDirectory(prefix="taskmeter-build-") as folder:
        sources = sorted(PROJECT.glob("user/verify/*.c"))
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
        compare_with_bare(title, build, ["--track-env", variable], options.seconds)


def start_row(options):
    def turn(*command):
        run = partial(subprocess.run, command, check=True, stderr=subprocess.DEVNULL)
        return lambda: 1000 * seconds_of(run)

    turns = {"true": turn("true"), "run": turn(TASKMETER, "run", "--", "true")}
    rounds = interleave(turns, options.seconds / 3)
    heading("start: a command that does nothing", rounds)
    show("true", (times["true"] for times in rounds), "ms")
    at_most(100, "taskmeter run -- true", (times["run"] for times in rounds), "ms")
