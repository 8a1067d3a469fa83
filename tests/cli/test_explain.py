from harness import rows, taskmeter
from records import record, write_export


def test_an_unknown_id_names_the_remedy(tmp_path):
    store = write_export(tmp_path / "a.jsonl", [record()])
    result = taskmeter("explain", "attempt_1", "--store", store, status=2)
    assert "no record has the id 'attempt_1'" in result.stderr and result.stdout == ""


def test_only_the_newest_of_many_are_shown(tmp_path):
    records = [record(id="backup", kind="command") for _ in range(25)]
    store = write_export(tmp_path / "a.jsonl", records[::-1])
    shown = rows("explain", "backup", "--store", store)
    assert [row["root_pid"] for row in shown] == [r["root_pid"] for r in records[-10:]]
    assert "25 records" in taskmeter("explain", "backup", "--store", store).stderr


def test_the_request_is_autosets(tmp_path):
    records = [
        record(input_bytes=size << 20, peak_memory_bytes=4 * size << 20) for size in (99, 200)
    ]
    options = ["--store", write_export(tmp_path / "a.jsonl", records)]
    options += ["-Dyarn.nodemanager.vmem-check-enabled=false"]
    (explained,) = rows("explain", records[1]["id"], *options)
    (advised,) = rows("autoset", "--job", "word count", *options)
    assert explained["request_mb"] == advised["request_mb"] > 800


def test_a_record_with_next_to_nothing_known(tmp_path):
    bare = {name: record()[name] for name in ("id", "host", "boot_id", "root_pid", "root_start_ns")}
    store = write_export(tmp_path / "a.jsonl", [bare])
    page = taskmeter("explain", bare["id"], "--store", store).stdout
    assert "How it ended: unknown" in page and "no advice" in page
