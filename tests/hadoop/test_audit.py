"""`verify --history` on real jobs, and against Hadoop's own parser."""

import json

import pytest
from hadoop.history_tool import history_tool
from harness import rows, taskmeter, wait_for

MIB = 1 << 20
BRIEF_CHILDREN = "for i in 1 2 3 4 5 6; do head -c 40M /dev/zero | sha256sum >/dev/null; done"
SPIKE = "dd if=/dev/zero of=/dev/null bs=300M count=1 2>/dev/null"


@pytest.fixture
def no_records(tmp_path):
    (tmp_path / "none.jsonl").touch()
    return ["--store", tmp_path / "none.jsonl"]


def assert_read_as_hadoop_does(histories, no_records, *writing):
    dumps = [word for history in histories for word in ("dump", history)]
    theirs = [json.loads(line) for line in history_tool(*writing, *dumps).splitlines()]
    for history in histories:
        names = ("attempt_id", "container_id", "status", "reported")
        expected = {
            a["attempt_id"]: [a[n] for n in names] for a in theirs if a["file"] == str(history)
        }
        ours = rows("verify", "--history", history, *no_records)
        assert len(ours) == len(expected) > 0
        assert {line["attempt_id"]: [line[n] for n in names] for line in ours} == expected


def test_the_samples_read_as_in_hadoop(samples, no_records):
    histories = sorted((samples / "history").glob("*.jhist"))
    assert len(histories) >= 3
    assert_read_as_hadoop_does(histories, no_records)


def test_both_encodings_read_as_in_hadoop_whole_or_cut_off(tmp_path, no_records):
    binary, text = tmp_path / "binary.jhist", tmp_path / "text.jhist"
    writing = ["write", binary, "BINARY", 120, "write", text, "JSON", 120]
    assert_read_as_hadoop_does([binary, text], no_records, *writing)

    whole = rows("verify", "--history", binary, *no_records)
    binary.write_bytes(binary.read_bytes()[: binary.stat().st_size // 2])
    result = taskmeter("verify", "--format", "json", "--history", binary, *no_records)
    half = [json.loads(line) for line in result.stdout.splitlines()]
    assert "cut off" in result.stderr
    assert len(half) > 50 and half[:-1] == whole[: len(half) - 1]


def audit(job, agent):
    """Checks what holds for every job, and gives the lines."""
    job.records(agent)
    arguments = ["verify", "--history", job.history, "--store", agent.store]
    print(taskmeter(*arguments, "--format", "csv", status=None).stdout)
    lines = rows(*arguments)
    assert job.history.read_bytes().startswith(b"Avro-Binary\n")
    assert [line["attempt_id"] for line in lines] == [a.attempt_id for a in job.attempts]
    for line, attempt in zip(lines, job.attempts, strict=True):
        assert line["measured"]["container_id"] == attempt.container_id
        assert line["reported"].items() <= attempt.counters.items()
        assert ("CPU_MILLISECONDS" in line["reported"]) == ("CPU_MILLISECONDS" in attempt.counters)
    return lines


def assert_cpu_adds_up(line, without=None):
    cpu_ms = line["measured"]["cpu_ns"] / 1e6
    causes = line["verdicts"]["CPU_MILLISECONDS"]["causes"]
    explained = sum(amount for cause, amount in causes.items() if cause != without)
    unexplained = cpu_ms - line["reported"]["CPU_MILLISECONDS"] - explained
    assert abs(unexplained) < cpu_ms * 0.05 + 50
    assert causes["jvm-start-up"] > 100
    return causes


def test_a_plain_job_with_a_retry(cluster, agent):
    settings = {"work.emit": True, "mapreduce.job.reduces": 1, "mapreduce.map.maxattempts": 2}
    settings |= {"work.fail": True, "work.attempts": "_m_0+_0$"}
    failed, *others = audit(cluster.run("Work", cluster.inputs(MIB), settings), agent)
    assert [line["status"] for line in (failed, *others)] == ["FAILED", "SUCCEEDED", "SUCCEEDED"]
    assert failed["verdicts"]["CPU_MILLISECONDS"]["verdict"] in ("not-reported", "explained")
    assert failed["verdicts"]["CPU_MILLISECONDS"]["measured"] > 100
    for line in others:
        assert_cpu_adds_up(line, without="children-between-polls")
        assert len(line["verdicts"]) == 7
        assert {v["verdict"] for v in line["verdicts"].values()} <= {"agree", "explained"}


def test_a_mapper_with_brief_children_and_spikes(cluster, agent):
    settings = {"work.command": f"{BRIEF_CHILDREN}; {SPIKE}", "work.spike-mb": 100}
    # Hadoop polls no sooner than this, so it cannot chance on a child, however slow the machine.
    settings["mapreduce.task.progress-report.interval"] = 300_000
    for line in audit(cluster.run("Work", cluster.inputs(1000), settings), agent):
        assert assert_cpu_adds_up(line)["children-between-polls"] > 200
        verdicts = line["verdicts"]
        assert verdicts["PHYSICAL_MEMORY_BYTES"]["causes"]["last-sample-not-peak"] > 200 * MIB
        assert verdicts["MAP_PHYSICAL_MEMORY_BYTES_MAX"]["causes"]["peak-between-polls"] > 200 * MIB


def test_an_uber_job(cluster, agent):
    settings = {"mapreduce.job.ubertask.enable": True, "mapreduce.map.memory.mb": 512}
    job = cluster.run("Work", cluster.inputs(1000, 1000), settings)
    wait_for(lambda: agent.records("--job", job.application_id), "application master's record")
    for line in audit(job, agent):
        assert line["measured"]["kind"] == "app-master"
        assert list(line["verdicts"]["CPU_MILLISECONDS"]["causes"]) == ["shared-jvm"]
