"""`verify --history` on made-up histories and records, whose right verdicts are plain sums."""

import csv
import io
import json
import re
import resource

import pytest
from harness import rows, taskmeter
from records import record, write_export

MIB, MS = 1 << 20, 1_000_000
JOB = "job_1_0001"
GROUP = "org.apache.hadoop.mapreduce.TaskCounter"
CPU, PHYSICAL, VIRTUAL = "CPU_MILLISECONDS", "PHYSICAL_MEMORY_BYTES", "VIRTUAL_MEMORY_BYTES"
HEAP, GC, MAX = "COMMITTED_HEAP_BYTES", "GC_TIME_MILLIS", "MAP_PHYSICAL_MEMORY_BYTES_MAX"
REPORTED = {CPU: 9000, PHYSICAL: 500 * MIB, VIRTUAL: 2000 * MIB, HEAP: 300 * MIB, GC: 100}
MEASURED = {
    "cpu_ns": 9000 * MS,
    "peak_memory_bytes": 500 * MIB,
    "peak_rss_bytes": 500 * MIB,
    "peak_vmem_bytes": 2000 * MIB,
    "peak_committed_heap_bytes": 300 * MIB,
    "gc_time_ms": 100,
    "child_gc_time_ms": 0,
    "partial": False,
}


def record_of(name, /, **fields):
    fields = [{"name": key, "type": value} for key, value in fields.items()]
    return {"type": "record", "name": name, "fields": fields}


def array_of(items):
    return {"type": "array", "items": items}


# Unlike any of Hadoop's in the order and types of its fields: only the names are theirs.
TYPES = ["JOB_FINISHED", "MAP_ATTEMPT_FINISHED"]
COUNT = record_of("C", value="long", weight="double", name="string")
COUNTERS = record_of("Cs", groups=array_of(record_of("G", counts=array_of(COUNT), name="string")))
BODY = record_of("B", counters=["null", COUNTERS], attemptId="string", jobid="string")
SCHEMA = record_of("Event", event=BODY, type={"type": "enum", "name": "T", "symbols": TYPES})


def event(kind, **body):
    return json.dumps({"type": kind, "event": {"Body": body}}, separators=(",", ":"))


def attempt_events(index, reported, ending="FINISHED", container=None):
    name = f"attempt_1_0001_m_{index:06}_0"
    counts = [{"name": key, "value": value} for key, value in reported.items()]
    counters = {"groups": [{"name": GROUP, "counts": counts}]}
    return [
        event("MAP_ATTEMPT_STARTED", attemptId=name, containerId=f"container_{container or index}"),
        event(f"MAP_ATTEMPT_{ending}", attemptId=name, counters=counters),
    ]


def history_text(events, uber=False, job=JOB):
    opening = [
        event("JOB_SUBMITTED", jobid=job, jobName="a\x1b[2Jb"),
        event("JOB_INITED", jobid=job, uberized=uber),
    ]
    lines = ["Avro-Json", json.dumps(SCHEMA), *opening, *events, event("JOB_FINISHED", jobid=job)]
    return "\n".join(lines) + "\n"


@pytest.fixture
def files(tmp_path):
    """Writes a history and a store, and gives the arguments that name them."""

    def write(history, *records):
        (tmp_path / "a.jhist").write_bytes(history.encode() if type(history) is str else history)
        job = {"job_id": JOB, "application_id": "application_1_0001", "attempt_id": None}
        store = write_export(tmp_path / "records.jsonl", [record(**job | own) for own in records])
        return ["--history", tmp_path / "a.jhist", "--store", store]

    return write


@pytest.fixture
def judge(files):
    def run(counter, reported, measured, ending="FINISHED"):
        history = history_text(attempt_events(1, REPORTED | {counter: reported}, ending))
        arguments = files(history, MEASURED | {"container_id": "container_1"} | measured)
        result = taskmeter("verify", "--format", "json", *arguments, status=None)
        verdicts = json.loads(result.stdout)["verdicts"]
        assert result.returncode == any(v["verdict"] == "differ" for v in verdicts.values())
        return verdicts[counter]

    return run


MARKS = {"baseline_cpu_ns": 2000 * MS, "last_update_cpu_ns": 8800 * MS}
START_AND_END = {"jvm-start-up": 2000, "after-last-update": 200}
BRIEF = {"child_cpu_ns": 3000 * MS, "brief_child_cpu_ns": 3000 * MS}
FELL = {"last_update_rss_bytes": 200 * MIB}
FORKED = {"peak_rss_bytes": 900 * MIB}


@pytest.mark.parametrize(
    ("counter", "reported", "measured", "causes"),
    [
        (CPU, 6800, MARKS, START_AND_END),
        (CPU, 4800, MARKS | BRIEF, START_AND_END | {"children-between-polls": 2000}),
        (CPU, 6000, BRIEF | {"brief_child_cpu_ns": 0}, {"children-after-last-poll": 3000}),
        (CPU, 8000, {"sampling_cpu_ns": 1200 * MS}, {"sampling-itself": 1000}),
        (PHYSICAL, 200 * MIB, FELL, {"last-sample-not-peak": 300 * MIB}),
        (PHYSICAL, 800 * MIB, FORKED, {"pages-counted-twice": -300 * MIB}),
        (MAX, 300 * MIB, FELL, {"peak-between-polls": 200 * MIB}),
        (MAX, 900 * MIB, FORKED, {"pages-counted-twice": -400 * MIB}),
        (VIRTUAL, MIB, {"last_update_vmem_bytes": MIB}, {"last-sample-not-peak": 1999 * MIB}),
        (HEAP, MIB, {"last_update_heap_bytes": MIB}, {"last-sample-not-peak": 299 * MIB}),
        (GC, 70, {"baseline_gc_time_ms": 40}, {"jvm-start-up": 30}),
        (GC, 0, {"baseline_gc_time_ms": 100}, {"jvm-start-up": 100}),
        (GC, 40, {"child_gc_time_ms": 60}, {"child-jvms": 60}),
    ],
)
def test_evidence_explains_a_gap_and_nothing_else_does(judge, counter, reported, measured, causes):
    verdict = judge(counter, reported, measured)
    assert (verdict["verdict"], verdict["causes"]) == ("explained", causes)
    assert verdict["unexplained"] == 0
    assert judge(counter, reported, {})["verdict"] == "differ"


@pytest.mark.parametrize(
    ("counter", "reported", "measured", "expected"),
    [
        (CPU, 8500, {}, "agree"),
        (CPU, 8499, {}, "differ"),
        (CPU, 9501, BRIEF, "differ"),
        (CPU, 3000, MARKS | BRIEF, "differ"),
        (CPU, 7500, MARKS, "differ"),
        (CPU, 6000, BRIEF | {"baseline_child_cpu_ns": 2000 * MS}, "differ"),
        (CPU, 2**63 - 1, {}, "differ"),
        (CPU, -5, {}, "differ"),
        (PHYSICAL, 300 * MIB, FELL, "differ"),
        (PHYSICAL, 1000 * MIB, FORKED, "differ"),
        (MAX, 100 * MIB, FELL, "differ"),
        (PHYSICAL, 0, {}, "not-reported"),
        (CPU, 1, {"partial": True}, "not-measured"),
        (GC, 900, {"gc_collector": "ZGC"}, "not-measured"),
        (GC, 900, {"gc_time_ms": None}, "not-measured"),
        (CPU, 9000, {"process_tree_class": "taskmeter.ProcessTree"}, "not-independent"),
        (CPU, 1, {"process_tree_class": "taskmeter.ProcessTree"}, "differ"),
        (GC, 100, {"process_tree_class": "taskmeter.ProcessTree"}, "agree"),
    ],
)
def test_verdicts(judge, counter, reported, measured, expected):
    assert judge(counter, reported, measured)["verdict"] == expected


@pytest.mark.parametrize("ending", ["FAILED", "KILLED"])
def test_an_attempt_that_sent_no_final_report(judge, ending):
    assert judge(CPU, 1000, {}, ending)["causes"] == {"no-final-report": 8000}
    assert judge(CPU, 12000, {}, ending)["verdict"] == "differ"
    assert judge(CPU, 1000, MARKS, ending)["verdict"] == "differ"


def test_an_uber_job_joins_its_application_master(files):
    events = attempt_events(1, REPORTED | {CPU: 100}, container=9)
    events += attempt_events(2, REPORTED | {CPU: 20000}, container=9)
    arguments = files(history_text(events, uber=True), MEASURED | {"container_id": "container_9"})
    small, large = (line["verdicts"][CPU] for line in rows("verify", *arguments, status=1))
    assert small["causes"] == {"shared-jvm": 8900}
    assert large["verdict"] == "differ"


def test_a_task_cannot_claim_the_attempt_of_another_container(files):
    claim = {"attempt_id": "attempt_1_0001_m_000001_0", "container_id": "container_7"}
    [line] = rows("verify", *files(history_text(attempt_events(1, REPORTED)), MEASURED | claim))
    assert line["measured"] is None
    assert line["reported"] == REPORTED
    assert {v["verdict"] for v in line["verdicts"].values()} == {"no-record"}


def test_the_table_and_the_csv(files):
    events = attempt_events(1, REPORTED | {CPU: 4500}) + attempt_events(2, REPORTED)
    crowded = {"container_id": "container_1", "gc_threads": 8, "vcores": 1}
    arguments = files(history_text(events), MEASURED | crowded)
    table = taskmeter("verify", *arguments, status=1).stdout
    assert "4.50 s (-50%)" in table and "differ: CPU" in table and "no-record" in table
    assert f"{JOB} (a\\x1b[2Jb): 1 of 2 attempts have a record; some counters DIFFER" in table
    assert re.search(r"^CPU_MILLISECONDS .* -50% +1 differ +unknown", table, re.M)
    assert "1 attempt had more GC threads than vcores" in table
    text = taskmeter("verify", "--format", "csv", *arguments, status=1).stdout
    first, *rest = csv.DictReader(io.StringIO(text))
    assert (first["counter"], first["unexplained"], len(rest)) == (CPU, "4500", 9)


def number(value):
    zigzag, encoded = (value << 1) ^ (value >> 63), b""
    while zigzag > 127:
        zigzag, encoded = zigzag >> 7, encoded + bytes([zigzag & 127 | 128])
    return encoded + bytes([zigzag])


def text(value):
    return number(len(value)) + value.encode()


def binary_history(events, schema=SCHEMA):
    return f"Avro-Binary\n{json.dumps(schema)}\n".encode() + events


def test_binary_events_are_read_by_the_embedded_schema(files):
    count = number(-12345678901) + bytes(8) + text(CPU)
    sized_block = number(-1) + number(len(count)) + count + number(0)
    counters = number(1) + number(1) + sized_block + text(GROUP) + number(0)
    job = number(0) + text("") + text(JOB) + number(0)
    attempt = counters + text("attempt_1") + text("") + number(1)
    [line] = rows("verify", *files(binary_history(job + attempt)))
    assert (line["attempt_id"], line["reported"]) == ("attempt_1", {CPU: -12345678901})


def test_a_cut_off_file_gives_what_it_holds(files):
    whole = history_text(attempt_events(1, REPORTED) + attempt_events(2, REPORTED))
    for end, statuses in [
        (whole.index("symbols"), []),
        (whole.rindex(GC), ["SUCCEEDED", "RUNNING"]),
        (whole.rindex('{"type"'), ["SUCCEEDED", "SUCCEEDED"]),
    ]:
        result = taskmeter("verify", "--format", "json", *files(whole[:end]))
        assert [json.loads(line)["status"] for line in result.stdout.splitlines()] == statuses
        assert "a.jhist is cut off" in result.stderr
    assert "cut off" not in taskmeter("verify", *files(whole.rstrip())).stderr


def test_a_file_that_an_editor_saved(files):
    clean = history_text(attempt_events(1, REPORTED))
    expected = rows("verify", *files(clean))
    assert rows("verify", *files("\ufeff" + clean.replace("\n", " \r\n\r\n"))) == expected


def with_body(kind):
    return record_of("E", type={"type": "enum", "name": "T", "symbols": TYPES}, event=kind)


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ("", "it is empty"),
        ("<configuration/>\n", "does not start with Avro-Binary or Avro-Json"),
        ("Avro-Json\nnonsense\n", "not an Avro schema"),
        (history_text(["{}"]), "line 5 is not an event"),
        (history_text([" " * (5 << 20)]), "longer than 4 MiB"),
        (binary_history(number(0) + number(1 << 40)), "is damaged"),
        (binary_history(b"", with_body(array_of("null"))), "not that of job history"),
        (binary_history(b"", with_body(["null", "E"])), "not that of job history"),
    ],
    ids=range(8),
)
def test_bad_files_are_refused_within_limits(files, history, message):
    result = taskmeter(
        "verify",
        *files(history),
        status=2,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (64 * MIB, 64 * MIB)),
    )
    assert message in result.stderr


def test_a_folder_is_searched_and_a_bad_file_hides_no_other(files, tmp_path):
    store = files(history_text(attempt_events(1, REPORTED)))[2:]
    day = tmp_path / "2026/03/01"
    day.mkdir(parents=True)
    assert "no .jhist file" in taskmeter("verify", "--history", day, *store, status=2).stderr
    (day / "b.jhist").write_text(history_text(attempt_events(2, REPORTED), job="job_1_0002"))
    (day / "b_conf.xml").write_text("<configuration/>")
    assert len(rows("verify", "--history", tmp_path, *store)) == 2
    (day / "0.jhist").write_text("broken")
    assert len(rows("verify", "--history", tmp_path, *store, status=2)) == 2
    assert "No such file" in taskmeter("verify", "--history", day / "x", *store, status=2).stderr
