import json
import resource
import shutil
import signal
import subprocess
from collections import Counter

import pytest
from harness import TASKMETER, rows, taskmeter
from records import mixed_records, record, write_store


def export(store, folder, *options):
    return rows("export", "--store", store, folder, *options)


def exported(folder):
    """Every line as it stands, with no merging of versions."""
    lines = [line for path in folder.glob("*/*.jsonl") for line in path.read_text().splitlines()]
    return Counter(json.loads(line)["id"] for line in lines)


def once_each(records):
    return Counter(each["id"] for each in records)


def test_records_go_by_date_and_come_back_the_same(tmp_path):
    store = write_store(tmp_path / "records.db", mixed_records(50, seed=3))
    folder = tmp_path / "it's" / "new"
    files = export(store, folder)
    assert [each["path"] for each in files] == sorted(map(str, folder.glob("*/*")))
    assert sum(each["records"] for each in files) == 50
    for day in ["2026-03-01", "2026-03-02", "2026-03-03"]:
        [path] = (folder / f"date={day}").iterdir()
        assert path.stat().st_mode & 0o007 == 0
        assert {each["start_time"][:10] for each in rows("report", "--store", path)} == {day}
    assert rows("report", "--store", folder) == rows("report", "--store", store)


def test_only_new_records_are_written(tmp_path):
    first, second, folder = [record()], [record(start_time=None)], tmp_path / "out"
    store = write_store(tmp_path / "records.db", first)
    export(store, folder)
    assert export(store, folder) == []
    shutil.rmtree(folder)
    export(write_store(store, second), folder)
    assert exported(folder) == once_each(second)
    export(store, tmp_path / "elsewhere")
    assert exported(tmp_path / "elsewhere") == once_each(first + second)
    shutil.rmtree(folder)
    export(store, folder, "--all")
    assert exported(folder) == once_each(first + second)


@pytest.mark.parametrize("call", ["fsync", "rename", "pwrite64"])
def test_a_crash_at_any_step_loses_and_repeats_nothing(tmp_path, call):
    records = mixed_records(10, seed=4)
    seed = write_store(tmp_path / "seed.db", records)
    for step in range(1, 100):
        store, folder = shutil.copy(seed, tmp_path / f"{step}.db"), tmp_path / f"{step}"
        killer = ["strace", "-o", "/dev/null", f"--inject=/^{call}:signal=KILL:when={step}"]
        run = subprocess.run(
            [*killer, TASKMETER, "export", "--store", store, folder], capture_output=True
        )
        later = [record()]
        export(write_store(store, later), folder)
        assert exported(folder) == once_each(records + later)
        assert not list(folder.glob("*/.*"))
        if run.returncode != -signal.SIGKILL:
            break
    assert run.returncode == 0 and step > 3


def test_exports_at_once_take_turns(tmp_path):
    records = mixed_records(500, seed=5)
    command = [
        TASKMETER,
        "export",
        "--store",
        write_store(tmp_path / "a.db", records),
        tmp_path / "out",
    ]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [run.wait() for run in runs] == [0] * 4
    assert exported(tmp_path / "out") == once_each(records)


def test_a_failed_write_is_made_good(tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    records, folder = [record() for _ in range(250)], tmp_path / "out"
    store = write_store(tmp_path / "records.db", records)
    failed = taskmeter("export", "--store", store, folder, status=2, preexec_fn=limit_file_size)
    assert "File too large" in failed.stderr and not list(folder.glob("*/*"))
    export(store, folder)
    assert exported(folder) == once_each(records)


def test_mistakes_make_no_files(tmp_path):
    for arguments, cause in [
        (["out"], "No such file"),
        ([], "name one folder"),
        (["hdfs://cluster/taskmeter"], "is a URL"),
    ]:
        result = taskmeter("export", "--store", "absent.db", *arguments, status=2, cwd=tmp_path)
        assert cause in result.stderr and not list(tmp_path.iterdir())
