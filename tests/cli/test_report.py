import csv
import io
import os
import pty
import subprocess
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest
from harness import PROJECT, TASKMETER, rows, taskmeter
from records import GIB, HOUR, MIB, mixed_records, record, write_export, write_store


@pytest.fixture(params=["store", "export"])
def source(request, tmp_path):
    if request.param == "store":
        return lambda records: write_store(tmp_path / "records.db", records)
    return lambda records: write_export(tmp_path / "records.jsonl", records)


def report(store, *options):
    return rows("report", "--store", store, *options)


def table(store, *options):
    return taskmeter("report", "--store", store, *options).stdout


def ids(records):
    return [each["id"] for each in records]


def waste_of(task):
    grant = task["granted_mb"] or task["estimated_grant_mb"] or task["configured_mb"]
    if None in (grant, task["peak_memory_bytes"], task["wall_ns"]):
        return None
    return Fraction(max(0, grant * MIB - task["peak_memory_bytes"]) * task["wall_ns"], GIB * HOUR)


def test_every_value_comes_back_exactly(source):
    given = record(
        job_name='é漢😀 "\\\n\x1b',
        cpu_ns=2**63 - 1,
        peak_time="2026-03-01T00:00:00.123456789Z",
        peak_processes=[{"pid": 7, "comm": "java", "memory_bytes": 5}],
        oom_killed=True,
    )
    [found] = report(source([given]))
    assert {name: value for name, value in found.items() if value is not None} == given
    assert found["gc_time_ms"] is None


def test_every_field_is_documented(tmp_path):
    [found] = report(write_export(tmp_path / "records.jsonl", [record()]))
    manual = (PROJECT / "docs/record.md").read_text()
    assert [name for name in found if f"`{name}`" not in manual] == []


def test_a_jobs_table(source):
    task = record(peak_memory_bytes=300 * MIB, rule_mb=128, wall_ns=HOUR)
    heading, line = table(source([task, record(job=2)]), "--job", task["job_id"]).splitlines()
    assert " ".join(heading.split()) == (
        "ID KIND WALL CPU PEAK MEMORY SPLIT CONFIGURED RULE GRANT WASTED GB-H NOTES"
    )
    assert " ".join(line.split()[1:]) == (
        "map 60.0 min 30.00 s 300.0 MiB 128.0 MiB 1024 MB 128 MB 1024 MB 0.71 -"
    )


def test_filters(source):
    old = record(job=1, user="ana", queue="a", job_key="nightly é")
    hour_ago = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    new = record(job=2, user="bo", queue="b", start_time=hour_ago)
    store = source([new, old])
    for options, expected in [
        ((), [old, new]),
        (("--reverse",), [new, old]),
        (("--job", old["job_id"]), [old]),
        (("--job", new["application_id"]), [new]),
        (("--job", "nightly é"), [old]),
        (("--job", "nightly"), []),
        (("--job", "' OR 1 --"), []),
        (("--user", "bo"), [new]),
        (("--queue", "a"), [old]),
        (("--queue", "a", "--user", "bo"), []),
        (("--since", "61m"), [new]),
        (("--since", "1.5 hours ago"), [new]),
        (("--since", "59m"), []),
        (("--since", "99999999w"), [old, new]),
        (("--since", "2026-03-01"), [old, new]),
        (("--since", "2026-03-01 23:00"), [new]),
        (("--since", "2026-03-01T23:00+23:00"), [old, new]),
        (("--since", old["start_time"]), [old, new]),
        (("--since", old["start_time"].replace("0Z", "1Z")), [new]),
    ]:
        assert ids(report(store, *options)) == ids(expected), options


@pytest.mark.parametrize("by, field", [("job", "job_id"), ("user", "user"), ("queue", "queue")])
def test_totals_are_ranked_by_waste(source, by, field):
    tasks = mixed_records(400, seed=1)
    groups = defaultdict(list)
    for task in tasks:
        groups[task[field]].append(task)
    waste = {name: sum(waste_of(task) or 0 for task in group) for name, group in groups.items()}
    totals = report(source(tasks), "--by", by)
    assert [total[by] for total in totals] == sorted(waste, key=waste.get, reverse=True)
    for total in totals:
        group = groups[total[by]]
        assert total["tasks"] == len(group)
        assert total["wasted_gb_hours"] == pytest.approx(float(waste[total[by]]), rel=1e-12)
        assert total["cpu_hours"] == pytest.approx(sum(t["cpu_ns"] or 0 for t in group) / HOUR)
        assert total["unknown_waste"] == sum(waste_of(task) is None for task in group)
        assert total["peak_memory_bytes"] == max(t["peak_memory_bytes"] or 0 for t in group)


def test_a_job_includes_containers_known_only_by_application(source):
    [total] = report(source([record(job_id=None, user=None), record()]), "--by", "job")
    assert (total["job"], total["user"], total["tasks"]) == (record()["job_id"], "etl", 2)


def test_each_users_key_is_a_job_of_its_own(source):
    store = source([record(1, user="ana"), record(2, user="ana"), record(3, user="bo")])
    assert [(t["user"], t["tasks"]) for t in report(store, "--by", "key")] == [
        ("ana", 2),
        ("bo", 1),
    ]


def test_totals_are_null_when_unknown_and_do_not_overflow(source):
    tasks = [record(granted_mb=None, configured_mb=None, cpu_ns=2**62) for _ in range(4)]
    [total] = report(source(tasks), "--by", "user")
    assert total["wasted_gb_hours"] is total["wasted_percent"] is total["reserved_gb_hours"] is None
    assert total["cpu_hours"] == pytest.approx(2**64 / HOUR)


def test_more_groups_than_memory_holds(tmp_path):
    name = "n" * 50_000  # each job has its own, and 800 of them take 40 MB
    tasks = [
        record(job, job_name=f"{name}{job}", wall_ns=job * HOUR)
        for _ in range(2)
        for job in range(1, 801)
    ]
    store = write_store(tmp_path / "records.db", tasks)
    totals = report(store, "--by", "job", "--fields", "tasks,wasted_gb_hours")
    assert totals == [{"tasks": 2, "wasted_gb_hours": 1.5 * job} for job in range(800, 0, -1)]


def test_sort_and_top(tmp_path):
    tasks = mixed_records(3000, seed=2)
    store = write_store(tmp_path / "records.db", tasks)
    timed = sorted((t for t in tasks if t["cpu_ns"] is not None), key=lambda t: t["cpu_ns"])
    assert ids(report(store, "--sort", "cpu_ns", "--top", 7)) == ids(timed[::-1][:7])
    assert ids(report(store, "--sort", "cpu", "--reverse", "--top", 1200)) == ids(timed[:1200])
    assert (
        report(store, "--sort", "cpu_ns", "--reverse", "--fields", "cpu_ns")[-1]["cpu_ns"] is None
    )
    assert ids(report(store, "--sort", "id", "--top", 3)) == sorted(ids(tasks))[:3]
    assert ids(report(store, "--top", 5)) == ids(
        sorted(tasks, key=lambda t: -(waste_of(t) or 0))[:5]
    )
    assert [t["user"] for t in report(store, "--by", "user", "--sort", "user", "--top", 2)] == [
        "ana",
        "bo",
    ]
    assert "START" in table(store, "--sort", "start_time", "--top", 1)


def test_over_grant_and_estimates_are_labelled(source):
    exact = record(peak_memory_bytes=GIB)
    over = record(peak_memory_bytes=GIB + 1, end_reason="physical-limit")
    rounded = record(granted_mb=None, estimated_grant_mb=2048, configured_mb=1100)
    asked = record(granted_mb=None, configured_mb=1100, partial=True)
    store = source([exact, over, rounded, asked])
    assert ids(report(store, "--over-grant")) == [over["id"]]
    assert [tuple(row.values()) for row in report(store, "--fields", "grant_mb,notes")] == [
        (1024, None),
        (1024, "physical-limit, over grant"),
        (2048, "grant estimated"),
        (1100, "grant estimated, partial"),
    ]
    [total] = report(store, "--by", "queue")
    assert (total["over_grant"], total["estimated_grants"], total["partial"]) == (1, 2, 1)


def test_csv_holds_no_formula(source):
    names = {
        "=1+1": "'=1+1",
        " @SUM(A1)": "' @SUM(A1)",
        "-2": "'-2",
        'a,"b"': 'a,"b"',
        "a;+b": "a;'+b",
        "\t=1\r\n": r"\x09=1\x0d\x0a",
    }
    store = source([record(job_name=name, exit_code=-1) for name in names])
    found = list(csv.DictReader(io.StringIO(table(store, "--format", "csv"))))
    assert [row["job_name"] for row in found] == list(names.values())
    assert (found[0]["exit_code"], found[0]["signal"], found[0]["partial"]) == ("-1", "", "false")


@pytest.mark.parametrize("format", ["table", "json", "csv"])
def test_no_control_character_reaches_a_terminal(source, format):
    store = source([record(id="a\x1b[2J\x9b\u202e\rb")])
    assert table(store, "--format", format).replace("\n", "").isprintable()


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_colour_on_a_terminal(tmp_path, no_color, coloured):
    store = write_export(tmp_path / "records.jsonl", [record(peak_memory_bytes=2 * GIB)])
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run(
        [TASKMETER, "report", "--store", store], stdout=theirs, env=environment, check=True
    )
    shown = b""
    while b"over grant" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert (b"\x1b[31m" in shown) == (b"\x1b" in shown) == coloured


def test_no_match(source):
    store = source([record()])
    result = taskmeter("report", "--store", store, "--user", "nobody")
    assert (result.stdout, result.stderr) == ("", "taskmeter: no records match.\n")
    assert table(store, "--user", "nobody", "--format", "csv", "--fields", "id, uid") == "id,uid\n"


@pytest.mark.parametrize(
    "option, value, remedy",
    [
        ("--since", "01/02/2026", "2026-03-01"),
        ("--since", "7", "7d"),
        ("--since", "2026-02-30", "2026-03-01"),
        ("--since", "", "7d"),
        ("--top", "0", "above 0"),
        ("--by", "host", "queue"),
        ("--sort", "speed", "peak_memory_bytes"),
        ("--fields", "", "peak_memory_bytes"),
        ("--format", "xml", "html"),
    ],
)
def test_bad_options(tmp_path, option, value, remedy):
    store = write_export(tmp_path / "records.jsonl", [record()])
    result = taskmeter("report", "--store", store, option, value, status=2)
    assert f"'{value}'" in result.stderr and remedy in result.stderr and not result.stdout
