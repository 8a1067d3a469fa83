"""Stores, exports and folders of them, as `report` reads them."""

import gzip
import json
import os
import resource
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from harness import BUILD, TASKMETER, rows, taskmeter
from records import HOUR, json_lines, record, write_export, write_store

NOBODY = 65534


def report(*stores, options=(), **how):
    return rows("report", *(f"--store={store}" for store in stores), *options, **how)


def refusal(store, *options):
    result = taskmeter("report", "--store", store, *options, status=2)
    assert not result.stdout
    return result.stderr


def change(store, script):
    with closing(sqlite3.connect(store)) as database:
        database.executescript(script)


def test_the_later_version_replaces_the_earlier_everywhere(tmp_path):
    early = record(partial=True, cpu_ns=1, user="before", job_key="before")
    late = early | {"partial": False, "cpu_ns": 2, "user": "after", "job_key": "after"}
    store = write_store(tmp_path / "live.db", [early])
    stale = shutil.copy(store, tmp_path / "stale.db")
    taskmeter("export", "--store", store, tmp_path / "first")
    write_store(store, [late])
    taskmeter("export", "--store", store, tmp_path / "second")
    printed = write_export(tmp_path / "printed.jsonl", [late, early])
    for sources in [
        [store],
        [store, store],
        [store, stale],
        [stale, store],
        [tmp_path / "first", store],
        [tmp_path / "second", stale],
        [tmp_path / "second", tmp_path / "first"],
        [printed],
        [printed, stale],
        [tmp_path],
    ]:
        for options in [(), ("--job", "after"), ("--user", "after")]:
            assert [each["cpu_ns"] for each in report(*sources, options=options)] == [2], sources
        assert report(*sources, options=("--job", "before")) == []
        assert report(*sources, options=("--user", "before")) == []


def test_each_part_of_the_key_tells_records_apart(tmp_path):
    one = record()
    others = [{"host": "node2"}, {"boot_id": "b"}, {"root_pid": 1}, {"root_start_ns": 1}]
    records = [one, *(one | other for other in others)]
    write_store(tmp_path / "a.db", records)
    write_store(tmp_path / "b.db", records)
    assert len(report(tmp_path / "a.db")) == len(report(tmp_path)) == 5


def test_more_stores_than_descriptors(tmp_path):
    seed = write_store(tmp_path / "seed" / "records.db", [record(wall_ns=HOUR)])
    (tmp_path / "fleet").mkdir()
    for node in range(60):
        copy = shutil.copy(seed, tmp_path / "fleet" / f"node {node} ?#%41.db")
        change(copy, f"PRAGMA synchronous = OFF; UPDATE records SET host = 'node{node % 40}'")
    before = sorted((tmp_path / "fleet").iterdir())
    [total] = report(
        tmp_path / "fleet",
        options=("--by", "job"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16)),
    )
    assert (total["tasks"], total["wasted_gb_hours"]) == (40, 30)
    assert sorted((tmp_path / "fleet").iterdir()) == before


def test_a_folder_may_hold_other_files(tmp_path):
    write_export(tmp_path / "a" / "b" / "records.jsonl", [record()])
    write_export(tmp_path / "part-00000", [record()])
    for name in ["README", "_SUCCESS", ".hidden.jsonl", "new.jsonl._COPYING_"]:
        (tmp_path / name).write_text("notes" if name == "README" else '{"id":"cut sh')
    (tmp_path / "empty.db").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "fifo.jsonl")
    assert len(report(tmp_path, timeout=60)) == 2
    assert "empty.db is empty" in taskmeter("report", "--store", tmp_path).stderr


def test_a_pipe_can_be_read_more_than_once():
    text = json_lines([record(1), record(2)])
    job = ("--job", record(2)["job_id"])
    assert len(report("/dev/stdin", options=job, input=text)) == 1
    assert "2 runs" in rows("autoset", "--store", "/dev/stdin", *job, input=text)[0]["reason"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace('":', '" :'),
        lambda text: text.replace("job_17", "job\\u005f17"),
        lambda text: text.replace(": 1024", ": 1024.0"),
        lambda text: text.replace("{", '{"added_later": [1], '),
    ],
)
def test_other_spellings_give_the_same_records(tmp_path, save):
    clean = write_export(tmp_path / "clean.jsonl", [record(), record()])
    saved = tmp_path / "saved.jsonl"
    saved.write_bytes(save(clean.read_text()).encode())
    assert report(saved, options=("--job", record()["job_id"])) == report(clean)


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda line: line[:-30], "line 2"),
        (lambda line: line.replace(b"1024", b'"1 GB"'), 'line 2: configured_mb is "1 GB"'),
        (lambda line: line.replace(b"1024", b"1024.5"), "must be a whole number"),
        (lambda line: line.replace(b"2026-03-01T", b"01/03/2026 "), "start_time is"),
        (lambda line: line.replace(b"{", b'{"cpu_ns": 1, '), "duplicate"),
        (lambda line: b'{"input_bytes": 1}', "no record"),
        (lambda line: b"\0" * 100 + line, "damaged"),
        (lambda line: gzip.compress(line, mtime=0), "compressed"),
        (lambda line: gzip.compress(line, mtime=0x0A0A0A0A), "compressed"),
        (lambda line: b" " * 2**21 + line, "longer than 1 MiB"),
        (lambda line: b"[" * 100_000, "depth"),
    ],
)
def test_a_bad_line_is_named(tmp_path, damage, cause):
    path = tmp_path / "records.jsonl"
    path.write_bytes(json_lines([record()]).encode() + damage(json.dumps(record()).encode()))
    assert cause in refusal(path)


def test_what_is_no_store(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.db")
    assert "holds no store" in refusal(tmp_path)
    change(tmp_path / "other.db", "CREATE TABLE records (id)")
    assert "another program's" in refusal(tmp_path / "other.db")
    store = write_store(tmp_path / "records.db", [record() for _ in range(200)])
    os.truncate(store, store.stat().st_size // 2)
    assert "malformed" in refusal(store)


def test_a_newer_schema_is_refused_and_left_alone(tmp_path):
    store = write_store(tmp_path / "records.db", [record()])
    change(store, "PRAGMA user_version = 99")
    before = store.read_bytes()
    assert "Upgrade taskmeter" in refusal(store)
    writer = subprocess.run([BUILD / "tests/cli/fill_store", store], input=b"", capture_output=True)
    assert b"Upgrade taskmeter" in writer.stderr and store.read_bytes() == before


def test_a_store_from_before_a_field_was_added(tmp_path):
    store = write_store(tmp_path / "records.db", [record(vcores=1)])
    change(store, "ALTER TABLE records DROP COLUMN vcores")
    assert [each["vcores"] for each in report(store)] == [None]
    write_store(store, [record(vcores=2)])
    assert [each["vcores"] for each in report(store)] == [None, 2]


def test_readers_and_the_writer_never_wait_for_each_other(tmp_path):
    store = write_store(tmp_path / "records.db", [record()])
    with closing(sqlite3.connect(store)) as other:
        other.executescript("BEGIN; SELECT * FROM records")
        write_store(store, [record()])
        other.executescript("BEGIN EXCLUSIVE; DELETE FROM records")
        assert len(report(store)) == 2


def test_only_root_and_the_group_can_read(root):
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        top.chmod(0o755)
        program = shutil.copy(TASKMETER, top)
        store = top / "new" / "records.db"
        (top / "group").write_text("taskmeter:x:4242:\n")
        # The group exists only in this mount namespace.
        script = 'mount --bind "$1" /etc/group && umask 0 && exec "$2" "$3"'
        writer = ["unshare", "-m", "sh", "-c", script, "-", top / "group"]
        writer += [BUILD / "tests/cli/fill_store", store]
        subprocess.run(writer, input=json_lines([record()]), text=True, check=True)
        for path in [store.parent, *store.parent.iterdir()]:
            assert path.stat().st_gid == 4242 and path.stat().st_mode & 0o027 == 0

        def read_as(*groups):
            return subprocess.run(
                [program, "report", "--store", store],
                user=NOBODY,
                group=NOBODY,
                extra_groups=groups,
                capture_output=True,
                text=True,
            )

        assert "join the group taskmeter" in read_as().stderr
        assert "attempt_" in read_as(4242).stdout
        for ending in ["-shm", "-wal"]:
            Path(f"{store}{ending}").unlink()
            assert "attempt_" in read_as(4242).stdout
