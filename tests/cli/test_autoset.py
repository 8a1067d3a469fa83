"""autoset on made-up records. tests/hadoop/test_autoset_loop.py runs real jobs at its sizes."""

import itertools
import json
import random
import shlex
import sys
from xml.etree import ElementTree

import pytest
from harness import rows, taskmeter
from records import MIB, SECOND, record, write_export

NO_VIRTUAL = "-Dyarn.nodemanager.vmem-check-enabled=false"
SMALL_STEP = "-Dyarn.scheduler.minimum-allocation-mb=64"
ENABLED = "-Dmap.memory-autoset.enabled=true"


def by_rule(size, *options):
    [row] = rows("autoset", "--input-bytes", size, *options)
    return row


def test_the_rule_shrinks_a_request_only_if_enabled():
    kept, shrunk = by_rule("512m", NO_VIRTUAL), by_rule(512 * MIB, NO_VIRTUAL, ENABLED)
    assert (kept["rule_mb"], kept["request_mb"], kept["heap_mb"]) == (512, 1024, 820)
    assert "map.memory-autoset.enabled" in kept["reason"]
    assert (shrunk["rule_mb"], shrunk["request_mb"], shrunk["granted_mb"]) == (512, 512, 1024)
    assert "cancels the saving: lower yarn.scheduler.minimum-allocation-mb" in shrunk["reason"]


def test_an_empty_split_has_room_for_the_jvm_and_the_sort_buffer():
    row = by_rule(0, NO_VIRTUAL, ENABLED, "-D", "io.sort.mb=400")
    assert row["rule_mb"] == 0
    assert 600 < row["heap_mb"] < row["request_mb"] - 128


def test_a_request_stays_under_the_maximum():
    row = by_rule("1t", NO_VIRTUAL)
    assert (row["rule_mb"], row["request_mb"]) == (1 << 20, 8192)
    assert 6000 < row["heap_mb"] < 7800
    assert "raise yarn.scheduler.maximum-allocation-mb" in row["reason"]


def test_an_explicit_heap_cancels_the_saving():
    row = by_rule("256m", NO_VIRTUAL, ENABLED, "-Dmapreduce.map.java.opts=-Xmx800m")
    assert row["heap_mb"] == 800 < row["request_mb"] - 128
    assert "cancels the saving: lower it in mapreduce.map.java.opts" in row["reason"]


def test_the_virtual_limit_is_assumed_unless_a_cgroup_judges():
    row = by_rule("512m", ENABLED)
    assert 2.1 * row["request_mb"] > row["heap_mb"] + 2000
    assert "yarn.nodemanager.vmem-check-enabled" in row["reason"]
    cgroup = "-Dyarn.nodemanager.resource.memory.enabled=true"
    assert by_rule("512m", ENABLED, cgroup)["request_mb"] == 512


def test_applied_advice_never_compounds(tmp_path):
    options = ["--input-bytes=512m", NO_VIRTUAL, ENABLED]
    first = taskmeter("autoset", *options, "--format=xml").stdout
    (tmp_path / "advice.xml").write_text(first)
    again = by_rule("512m", "--conf", tmp_path / "advice.xml", NO_VIRTUAL, ENABLED)
    assert (again["configured_mb"], again["rule_mb"], again["request_mb"]) == (512, 512, 512)


def test_the_jobs_own_options_stay_text():
    own = "-Dnote='<a> & $(b)'"
    options = ["autoset", "--input-bytes=1g", NO_VIRTUAL, f"-Dmapreduce.map.java.opts={own}"]
    xml = ElementTree.fromstring(taskmeter(*options, "--format=xml").stdout)
    settings = {entry.findtext("name"): entry.findtext("value") for entry in xml}
    assert settings["mapreduce.map.java.opts"] == f"{own} -Xmx820m"
    words = shlex.split(taskmeter(*options, "--format=hadoop").stdout)
    assert words == [f"-D{key}={value}" for key, value in settings.items()]


def test_a_final_heap_is_not_given_a_smaller_container(tmp_path):
    (tmp_path / "mapred-site.xml").write_text(
        '<configuration><property name="mapreduce.map.java.opts" value="-ea" final="true"/>'
        "</configuration>"
    )
    result = taskmeter("autoset", "--input-bytes=1m", "--conf", tmp_path, "--format=xml", status=2)
    assert "mapreduce.map.java.opts is final" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "Give --input-bytes, --splits or --job"),
        (["--input-bytes=-1"], "--input-bytes is '-1'"),
        (["--input-bytes=1.5g"], "--input-bytes is '1.5g'"),
        (["--input-bytes=1", "--splits=x"], "Use one"),
        (["--input-bytes=1", "-Dkey"], "Write -D KEY=VALUE"),
        (["--input-bytes=1", "-Dmap.unit-input.length=0"], "map.unit-input.length is 0"),
        (["--input-bytes=1", "-Dmap.memory-autoset.enabled=yes"], "true or false"),
        (["--input-bytes=1", "--conf=/absent.xml"], "cannot open /absent.xml"),
        (["--input-bytes=1", "--format=yaml"], "table, json, csv, hadoop or xml"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    assert cause in taskmeter("autoset", *options, status=2).stderr


class Records:
    """An export that grows a run at a time."""

    def __init__(self, folder):
        self.path = folder / "records.jsonl"
        self.runs, self.stored = itertools.count(1), []

    def add_run(self, *tasks, **shared):
        run = next(self.runs)
        common = {
            "job_key": "etl",
            "user": "alice",
            "start_time": f"{2000 + run}-01-01T00:00:00Z",
            "wall_ns": 10 * SECOND,
            "cpu_ns": 10 * SECOND,
            "sort_mb": 0,
            "vmem_checked": False,
        }
        self.stored += [record(run, **common | task | shared) for task in tasks]
        write_export(self.path, self.stored)
        return self.stored[-1]["job_id"]

    def advice(self, *options, job="etl"):
        return rows("autoset", "--store", self.path, "--job", job, SMALL_STEP, *options)


@pytest.fixture
def records(tmp_path):
    return Records(tmp_path)


def jvm(input_mib=128, live=40, used=700, outside=150, **more):
    """A task whose 820 MB heap filled with garbage."""
    sizes = {
        "input": input_mib,
        "peak_rss": used + outside,
        "peak_memory": used + outside,
        "peak_anon": used + outside - 30,
        "peak_vmem": 2800,
        "max_heap": 820,
        "peak_committed_heap": used,
        "peak_used_heap": used,
        "peak_live_heap": live,
    }
    gc = {"gc_count": 200, "gc_time_ms": 50, "gc_threads": 1, "live_heap_exact": True}
    return {f"{name}_bytes": int(mb * MIB) for name, mb in sizes.items()} | gc | more


def test_a_heap_shrinks_on_gc_evidence(records):
    records.add_run(*[jvm()] * 10)
    [row] = records.advice()
    assert 60 <= row["heap_mb"] <= 200
    assert row["heap_mb"] + 150 < row["request_mb"] <= 400
    assert row["reason"].startswith("10 samples from 1 run, margin 12%.")


@pytest.mark.parametrize(
    "doubt",
    [
        {"max_heap_bytes": None, "peak_committed_heap_bytes": None},
        {"live_heap_exact": False},
        {"gc_count": 3},
        {"gc_time_ms": 1000},
        {"partial": True},
        {"end_reason": "preempted"},
    ],
    ids=str,
)
def test_a_heap_stays_without_it(records, doubt):
    records.add_run(*[jvm(**doubt)] * 10)
    [row] = records.advice()
    assert row["heap_mb"] >= 700
    assert row["request_mb"] >= 850


def test_one_unlucky_look_counts_only_against_an_unusual_attempt(records):
    records.add_run(*[jvm(used=400)] * 10, jvm(used=400, live_heap_exact=False))
    assert records.advice()[0]["heap_mb"] < 200
    records.add_run(jvm(used=600, live_heap_exact=False))
    assert records.advice()[0]["heap_mb"] > 600


def test_a_large_split_speaks_for_a_small_one_that_met_no_collection(records):
    records.add_run(jvm(128), jvm(4, used=450, gc_count=4))
    assert records.advice()[0]["heap_mb"] < 200
    records.add_run(jvm(256, used=450, gc_count=4))
    assert records.advice()[0]["heap_mb"] > 450


def test_grants_show_the_schedulers_step(records):
    def advice():
        return rows("autoset", "--store", records.path, "--job=etl")[0]

    records.add_run(jvm())
    assert advice()["granted_mb"] == 1024
    records.add_run(jvm(kind="app-master", granted_mb=1536))
    assert advice()["request_mb"] < advice()["granted_mb"] == 512


def test_memory_outside_the_heap_is_kept_and_named(records):
    held = [{"comm": comm, "memory_bytes": mb * MIB} for comm, mb in [("sort", 400), ("java", 250)]]
    records.add_run(*[jvm(used=100, outside=550, peak_processes=held, child_cpu_ns=SECOND)] * 10)
    [row] = records.advice()
    assert row["heap_mb"] < 150
    assert row["request_mb"] - row["heap_mb"] > 550
    assert "child processes (which held up to 400 MB)" in row["reason"]


def test_a_kill_steps_the_size_up_until_a_run_succeeds(records):
    records.add_run(jvm(live=800, used=820, end_reason="heap-exhausted"), jvm(input_mib=1))
    [row] = records.advice()
    assert row["heap_mb"] >= 1640
    assert "lower bound" in row["reason"]
    records.add_run(jvm(live=850, used=1000, max_heap_bytes=1640 * MIB), jvm(input_mib=1))
    [row] = records.advice()
    assert 850 * 1.5 <= row["heap_mb"] < 1640


def test_growth_is_learnt_and_extrapolation_is_told(records):
    records.add_run(
        *(jvm(size, live=20 + 2 * size, used=120 + 2 * size) for size in (10, 50, 100, 200))
    )
    [small], [large] = records.advice("--input-bytes=30m"), records.advice("--input-bytes=1g")
    assert 80 * 1.5 <= small["heap_mb"] <= 200
    assert large["heap_mb"] >= (20 + 2 * 1024) * 1.5
    assert "Extrapolates" in large["reason"]
    assert "Extrapolates" not in small["reason"]


def test_tiny_inputs_say_little_about_a_large_one(records):
    records.add_run(jvm(input_bytes=100, live=40), jvm(input_bytes=100, live=45))
    [row] = records.advice("--input-bytes=128m")
    assert row["heap_mb"] == 820
    assert 1024 <= row["request_mb"] < 1280
    assert "too far to go below the configured size" in row["reason"]


def test_reducers_grow_with_the_whole_input(records):
    records.add_run(jvm(100), jvm(100), jvm(live=300, kind="reduce", input_bytes=None))
    [_, same], [_, doubled] = records.advice(), records.advice("--input-bytes=200m")
    assert (same["kind"], same["input_bytes"], same["rule_mb"]) == ("reduce", 200 * MIB, None)
    assert 450 <= same["heap_mb"] < 600
    assert doubled["heap_mb"] >= 900


def test_one_size_covers_the_largest_split(records, tmp_path):
    records.add_run(*(jvm(input_bytes=size, live=4 * size) for size in (10, 50, 120)))
    splits = tmp_path / "job.splitmetainfo"
    splits.write_bytes(b"META-SPL\x01\x02" + bytes([0, 7, 10]) + bytes([0, 9, 120]))
    small, large = records.advice("--splits", splits)
    assert small["split_saving_mb"] == large["granted_mb"] - small["granted_mb"] > 400
    options = ["--store", records.path, "--job=etl", "--splits", splits, SMALL_STEP]
    result = taskmeter("autoset", *options, "--format=hadoop")
    assert f"-Dmapreduce.map.memory.mb={large['request_mb']} " in result.stdout
    assert f"would save {small['split_saving_mb']} of {2 * large['granted_mb']} MB" in result.stderr


def test_advice_draws_on_one_owner(records):
    def refusal(*options):
        return taskmeter("autoset", "--store", records.path, "--job=etl", *options, status=2).stderr

    own_id = records.add_run(jvm())
    records.add_run(jvm())
    [alone] = records.advice()
    records.add_run(jvm(live=700), user="bob")
    assert "alice (uid 1000), bob (uid 1000). Choose one with --user" in refusal()
    assert records.advice("--user=alice") == [alone]
    records.add_run(jvm(live=700), uid=1001)
    assert "Choose with --uid" in refusal("--user=alice")
    assert records.advice("--user=alice", "--uid=1000") == records.advice(job=own_id) == [alone]
    assert records.advice("--user=alice", "--uid=1000", "--uid=1001")[0]["samples"] == 3
    assert "no tasks of 'etl' by carol" in refusal("--user=carol")


@pytest.mark.parametrize(
    ("evidence", "applies"),
    [
        ({"vmem_checked": None}, True),
        ({"vmem_checked": True}, True),
        ({"vmem_checked": False}, False),
        ({"vmem_checked": True, "wall_ns": 60 * SECOND}, False),
        ({"vmem_checked": False, "end_reason": "virtual-limit"}, True),
    ],
    ids=str,
)
def test_records_tell_whether_the_virtual_limit_applies(records, evidence, applies):
    records.add_run(jvm(**evidence))
    [row] = records.advice()
    assert (2.1 * row["request_mb"] >= row["heap_mb"] + 2800 - 820) == applies


def test_backtest_sizes_each_run_from_earlier_ones_alone(records):
    for peaks in ([100] * 9 + [200], [120, 250]):
        tasks = ({"peak_memory_bytes": mb * MIB} for mb in peaks)
        records.add_run(*tasks, kind="other", rule_mb=128)
    scores = rows("autoset", "--backtest", "--store", records.path)
    assert {s["policy"]: (s["attempts"], s["kills"], s["mean_slack_mb"]) for s in scores[:4]} == {
        "configured": (2, 0, 1024 - 185),
        "rule": (2, 1, 128 - 120),
        "highest+15%": (2, 1, 230 - 120),
        "p90+15%": (2, 2, None),
    }


def test_backtest_on_noisy_skewed_splits(records):
    dice = random.Random(1)
    for _ in range(20):
        sizes = [min(1024, 16 * dice.paretovariate(1)) for _ in range(50)]
        peaks = [(100 + 3 * size) * dice.gauss(1, 0.04) for size in sizes]
        tasks = zip(sizes, peaks, strict=True)
        records.add_run(
            *({"input_bytes": int(s * MIB), "peak_memory_bytes": int(p * MIB)} for s, p in tasks),
            kind="other",
        )
    scores = {s["policy"]: s for s in rows("autoset", "--backtest", "--store", records.path)}
    ours, usual = scores["taskmeter-per-split"], scores["highest+15%"]
    assert ours["slack_share"] <= usual["slack_share"] / 2
    assert ours["kills"] <= usual["kills"]


@pytest.mark.usefixtures("root")
def test_a_command_is_sized_from_its_real_runs(tmp_path):
    store = tmp_path / "records.db"

    def peak_mb(mib, *options):
        command = [sys.executable, "-c", f"held = b'x' * {2 * mib * MIB}"]
        result = taskmeter("run", *options, "--format=json", "--", *command)
        return json.loads(result.stderr)["peak_rss_bytes"] / MIB

    for mib in (10, 20, 60):
        peak_mb(mib, "--store", store, "--job=load", f"--input-bytes={mib * MIB}")
    [row] = rows("autoset", "--store", store, "--job=load", "--input-bytes=40m")
    assert (row["kind"], row["heap_mb"]) == ("command", None)
    assert 1.1 < row["request_mb"] / peak_mb(40) < 1.3
