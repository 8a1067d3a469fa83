"""`compare`, against Python's statistics module and printed tables of Student's t."""

import math
import statistics

import pytest
from harness import rows, taskmeter
from records import record, write_export

MS = 1_000_000


@pytest.fixture
def store(tmp_path):
    path = tmp_path / "records.jsonl"
    records = []

    def add(run, cpu_ms, key=None, **fields):
        own = {"job_id": f"job_1_{run}", "job_key": key, "end_reason": "finished"} | fields
        records.extend(record(run, cpu_ns=value * MS, **own) for value in cpu_ms)
        write_export(path, records)

    add.option = ["--store", path]
    return add


def cpu_row(store, a="job_1_1", b="job_1_2", kind="map"):
    lines = rows("compare", a, b, *store.option)
    return next(row for row in lines if (row["kind"], row["measure"]) == (kind, "cpu_ns"))


@pytest.mark.parametrize(("count", "t"), [(2, 4.303), (6, 2.228), (16, 2.042), (501, 1.962)])
def test_the_margin_is_students(store, count, t):
    values = [1000 + i * 37 % 101 for i in range(count)]
    store(1, values)
    store(2, [value + 500 for value in values])
    row = cpu_row(store)
    deviation = statistics.stdev(values) * MS
    assert row["a_mean"] == pytest.approx(statistics.mean(values) * MS)
    assert row["a_deviation"] == pytest.approx(deviation)
    assert row["difference"] == pytest.approx(500 * MS)
    assert row["margin"] == pytest.approx(t * deviation * math.sqrt(2 / count), rel=3e-4)
    assert row["verdict"] == "higher"


def test_unequal_spreads_cost_degrees_of_freedom(store):
    store(1, [100] * 30)
    store(2, [10, 20])
    row = cpu_row(store)
    assert row["margin"] == pytest.approx(12.706 * 5 * MS, rel=3e-4)
    assert row["verdict"] == "lower"


def test_noise_and_too_few(store):
    store(1, [100, 200, 300])
    store(2, [150, 250, 350])
    store(1, [5], kind="app-master")
    store(2, [9], kind="app-master")
    store(2, [7], kind="reduce")
    assert cpu_row(store)["verdict"] == "within-noise"
    assert cpu_row(store, kind="app-master")["verdict"] == "too-few"
    only_b = cpu_row(store, kind="reduce")
    assert (only_b["a_mean"], only_b["b_mean"], only_b["verdict"]) == (None, 7 * MS, "not-measured")


def test_runs_are_the_unit_when_each_side_has_several(store):
    for run, (key, level) in enumerate([("a", 100), ("a", 200), ("b", 150), ("b", 250)]):
        store(run, [level] * 50, key)
    row = cpu_row(store, "a", "b")
    assert (row["unit"], row["a_count"], row["verdict"]) == ("runs", 2, "within-noise")


def test_the_table_names_collectors_threads_and_what_it_left_out(store):
    store(1, [100, 102], gc_collector="Parallel", gc_threads=8, vcores=1)
    store(2, [50, 52], gc_collector="Serial", gc_threads=1, vcores=1)
    store(2, [1], end_reason="killed")
    store(2, [1], partial=True)
    table = taskmeter("compare", "job_1_1", "job_1_2", *store.option).stdout
    assert ["map", "COLLECTOR", "Parallel", "Serial"] in map(str.split, table.splitlines())
    assert "-49.5%" in table
    about_a, about_b = table.split("B is job_1_2")
    assert "More GC threads than cores in 2 of its map tasks: 8 for 1" in about_a
    assert "GC threads" not in about_b and "2 of its tasks" in about_b


def test_errors(store):
    store(1, [1])
    store(3, [1], end_reason="failed")
    for jobs, message in [
        (["job_1_1"], "name two jobs"),
        (["job_1_1", "job_1_2"], "no record of the job 'job_1_2'"),
        (["job_1_1", "job_1_1", "--user", "bob"], "no record of the job"),
        (["job_1_3", "job_1_1"], "every task of 'job_1_3' failed"),
    ]:
        assert message in taskmeter("compare", *jobs, *store.option, status=2).stderr
