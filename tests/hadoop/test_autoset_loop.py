"""The closed loop on real YARN: run a job, ask for sizes, and run it again with them."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import pytest
from hadoop.cluster import Cluster
from harness import BUILD, TASKMETER, rows, taskmeter

MIB = 1 << 20
HOLD = "python3 -c 'import time; held = b\"x\" * ({} << 20); time.sleep({})'"


@dataclass
class Workload:
    job_class: str
    settings: dict
    first_mib: tuple
    new_mib: tuple


WORKLOADS = {
    "streaming": Workload("CountWords", {}, (2, 6, 12), (5, 9, 14)),
    "growing": Workload(
        "Work", {"work.heap-per-input": 32}, (0.3, 0.6, 1.5, 4, 16), (0.4, 0.7, 1, 3, 17)
    ),
    "children": Workload(
        "Work",
        {"work.command": f"{HOLD.format(50, 1)} & {HOLD.format(50, 1)}; wait"},
        (1, 2, 4),
        (1.5, 3),
    ),
}


def inputs(cluster, sizes_mib):
    return cluster.inputs(*(int(size * MIB) for size in sizes_mib))


def advised_settings(cluster, agent, job, *options):
    """What a user would paste."""
    sources = ["--store", agent.store, "--conf", cluster.conf_dir]
    result = taskmeter("autoset", "--job", job.id, *sources, "--format=hadoop", *options)
    print(result.stderr, result.stdout)
    return dict(word.removeprefix("-D").split("=", 1) for word in shlex.split(result.stdout))


def assert_none_killed(job):
    assert [(a.attempt_id, a.diagnostics) for a in job.attempts if a.status != "SUCCEEDED"] == []
    assert job.succeeded, job.diagnostics


def map_mb(job):
    """The size of the maps' containers, by Hadoop's own account."""
    return job.counters["MB_MILLIS_MAPS"] / job.counters["MILLIS_MAPS"]


class Loop:
    """A `first` run, and then a `stock` one at 1024 MB beside an `advised` one, on new input."""

    def __init__(self, cluster, agent, name):
        self.cluster, self.workload = cluster, WORKLOADS[name]
        self.first = self.submit(f"{name} 2026-03-01", self.workload.first_mib).wait()
        assert_none_killed(self.first)
        self.first.records(agent)
        largest = int(max(self.workload.new_mib) * MIB)
        self.advice = advised_settings(cluster, agent, self.first, "--input-bytes", largest)
        self.stock, self.advised = self.run_pair(f"{name} 2026-03-02")

    def submit(self, job_name, sizes_mib, more=None):
        settings = {"mapreduce.job.name": job_name, **self.workload.settings, **(more or {})}
        return self.cluster.submit(
            self.workload.job_class, inputs(self.cluster, sizes_mib), settings
        )

    def run_pair(self, job_name):
        """Side by side, so that both meet the same load."""
        pair = [self.submit(job_name, self.workload.new_mib, sizes) for sizes in ({}, self.advice)]
        for job in pair:
            assert_none_killed(job.wait())
        return pair

    @cached_property
    def further_pairs(self):
        return [self.run_pair("further pair") for _ in range(2)]

    def assert_ratio_within(self, bound, cost, what):
        """A shared host's speed can shift between two jobs. So a pair that is over the bound is
        judged with two more, by their median."""
        ratios = [cost(self.advised) / cost(self.stock)]
        if ratios[0] > bound:
            ratios += [cost(advised) / cost(stock) for stock, advised in self.further_pairs]
        print(*(f"{ratio:.3f}" for ratio in ratios), f"of the {what} at {map_mb(self.advised)} MB")
        assert median(ratios) <= bound


@pytest.fixture(scope="module")
def loops(cluster, agent):
    return {name: Loop(cluster, agent, name) for name in WORKLOADS}


def task_records(job, agent):
    records = job.records(agent)
    return [records[attempt.attempt_id] for attempt in job.attempts]


@pytest.mark.parametrize("name", WORKLOADS)
def test_advised_sizes_kill_nothing_and_cost_little_cpu(loops, agent, name):
    loop = loops[name]
    # The NodeManager only samples. The kernel's peak shows that no sample could have killed.
    for record in task_records(loop.advised, agent):
        assert record["peak_rss_bytes"] <= record["granted_mb"] * MIB, record
    loop.assert_ratio_within(
        1.1, lambda job: sum(record["cpu_ns"] for record in task_records(job, agent)), "CPU"
    )


@pytest.mark.parametrize("name", ["streaming", "children"])
def test_over_provisioned_jobs_reserve_half(loops, name):
    loop = loops[name]
    assert map_mb(loop.stock) == 1024
    loop.assert_ratio_within(0.5, lambda job: job.mb_seconds, "MB-seconds")


def test_sizes_per_split_halve_the_slack_on_held_out_attempts(loops, agent):
    loop = loops["growing"]
    held_out = task_records(loop.stock, agent) + task_records(loop.advised, agent)
    scores = rows("autoset", "--backtest", "--job", loop.first.id, "--store", agent.store)
    print(*scores, sep="\n")
    scores = {score["policy"]: score for score in scores}
    ours, usual = scores["taskmeter-per-split"], scores["highest+15%"]
    assert ours["attempts"] == usual["attempts"] == len(held_out)
    assert ours["kills"] <= usual["kills"]
    assert ours["mean_slack_mb"] <= 0.5 * usual["mean_slack_mb"]
    assert ours["slack_gb_hours"] <= 0.5 * usual["slack_gb_hours"]


@pytest.mark.parametrize(
    ("end_reason", "settings", "too_small"),
    [
        # The full heap must fit its container, or the NodeManager may be first to kill it.
        (
            "heap-exhausted",
            {"work.heap-mb": 500},
            {"mapreduce.map.memory.mb": 448, "mapreduce.map.java.opts": "-Xmx256m"},
        ),
        ("physical-limit", {"work.command": HOLD.format(400, 3)}, {"mapreduce.map.memory.mb": 320}),
    ],
)
def test_a_killed_job_succeeds_within_two_rounds(cluster, agent, end_reason, settings, too_small):
    def run(sizes):
        job = cluster.run("Work", inputs(cluster, [1]), settings | sizes)
        [record] = task_records(job, agent)
        return job, record

    settings = settings | {"mapreduce.job.name": f"dies of {end_reason}"}
    job, record = run(too_small)
    assert not job.succeeded
    assert record["end_reason"] == end_reason
    for _ in range(2):
        job, record = run(advised_settings(cluster, agent, job))
        if job.succeeded:
            break
    assert_none_killed(job)
    assert record["peak_rss_bytes"] <= record["granted_mb"] * MIB


@pytest.fixture(scope="module")
def strict_cluster():
    """Enforces the virtual limit too, and submits through the jar's hook."""
    cluster = Cluster(
        {"yarn.nodemanager.vmem-check-enabled": True, "yarn.app.mapreduce.am.resource.mb": 2048},
        java_options=[f"-Dtaskmeter.program={TASKMETER}"],
    )
    classpath = cluster.command.index("-cp") + 1
    cluster.command[classpath] = f"{BUILD / 'taskmeter.jar'}:{cluster.command[classpath]}"
    with cluster:
        yield cluster


ENABLED = {"map.memory-autoset.enabled": True}
# Long enough for the NodeManager to look several times.
WATCHED = {"work.sleep-ms": 2000}


def test_hook_applies_measured_sizes_that_survive_the_virtual_limit(loops, agent, strict_cluster):
    loops["children"].advised.records(agent)
    settings = {"mapreduce.job.name": "children 2026-03-03", "taskmeter.stores": agent.store}
    settings |= ENABLED | WORKLOADS["children"].settings | WATCHED
    sources = ["--store", agent.store, "--conf", strict_cluster.conf_dir]
    [advice] = rows("autoset", "--job=children", "--input-bytes=2m", *sources)
    job = strict_cluster.run("Work", inputs(strict_cluster, [2]), settings)
    assert_none_killed(job)
    [record] = task_records(job, agent)
    assert map_mb(job) == advice["granted_mb"]
    assert record["configured_mb"] == advice["request_mb"]
    assert record["max_heap_bytes"] / MIB == pytest.approx(advice["heap_mb"], abs=2)
    assert record["rule_mb"] == 2, "the rule's unit is still the first size, 1024 MB"
    assert record["peak_vmem_bytes"] <= 2.1 * map_mb(job) * MIB


def test_hook_applies_the_rule_with_no_history(agent, strict_cluster):
    settings = {"mapreduce.map.memory.mb": 4096, "mapreduce.job.reduces": 1, "work.emit": True}
    settings |= ENABLED | WATCHED | {"mapreduce.reduce.memory.mb": 2048}
    job = strict_cluster.run("Work", inputs(strict_cluster, [0, 2]), settings)
    assert_none_killed(job)
    assert map_mb(job) < 2048


def test_hook_leaves_the_job_as_it_is_when_autoset_fails(strict_cluster):
    settings = ENABLED | {"taskmeter.stores": "/absent.db", "work.sleep-ms": 60_000}
    job = strict_cluster.run("Work", inputs(strict_cluster, [1]), settings)
    assert "taskmeter left the job's memory as it is" in strict_cluster.log.read_text()
    assert "of 1 GB physical memory used" in job.attempts[0].diagnostics
    # So the limit that the two jobs above survived is real.
    assert "beyond the 'VIRTUAL' memory limit" in job.attempts[0].diagnostics


def test_hook_does_nothing_unless_enabled(strict_cluster):
    job = strict_cluster.submit("Work", inputs(strict_cluster, [1]), gate=True)
    [staged] = strict_cluster.folder.glob(f"staging/*/.staging/{job.id}/job.xml")
    text = staged.read_text()
    job.kill()
    assert "mapreduce.map.memory.mb</name><value>-1<" in text
    assert "map.memory-autoset.unit-mb" not in text
