"""Live `verify`, on the real kernel and the real procfs."""

import csv
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import TASKMETER, rows, taskmeter, wait_for

MIB = 1 << 20
MS = 10**6
PRELUDE = """
import ctypes, mmap, os, signal, subprocess, sys, threading, time
libc = ctypes.CDLL(None)
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
def hold(mib):
    return mmap.mmap(-1, mib << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
def ready():
    print(flush=True)
    os.read(0, 1)
    os._exit(0)
"""


def python(code):
    return [sys.executable, "-S", "-c", PRELUDE + code]


@contextmanager
def started(code, **options):
    """Yields the pid of a program that has called ready(), and stays until the block ends."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(python(code), **pipes, **options) as process:
        assert process.stdout.readline()
        yield process.pid


def lines_of(pid, lines):
    return {line["counter"]: line for line in lines if line["pid"] == pid}


def look_at(pid, seconds=0):
    return rows("verify", "--pid", pid, "--seconds", seconds)


def test_a_process_and_its_child_agree(root):
    code = "burn(0.1); memory = hold(64); subprocess.Popen('cat'); ready()"
    with started(code) as pid:
        lines = look_at(pid)
        virtual_pages = int(Path(f"/proc/{pid}/statm").read_text().split()[0])
    own, tree = lines_of(pid, lines), lines_of(None, lines)
    assert {line["verdict"] for line in lines} == {"agree"}
    assert 100 * MS < own["cpu"]["kernel"] <= tree["cpu"]["kernel"]
    assert 64 * MIB < own["rss"]["kernel"] < tree["peak_rss"]["kernel"] < 96 * MIB
    assert own["vmem"]["kernel"] == virtual_pages * os.sysconf("SC_PAGESIZE")
    assert [line["counter"] for line in lines if line["comm"] == "cat"] == ["cpu", "rss", "vmem"]


@pytest.mark.parametrize(
    ("field", "change", "counter"),
    [(14, 10, "cpu"), (15, 10, "cpu"), (23, 4096, "vmem"), (23, -4096, "vmem"), (24, None, "rss")],
)
def test_a_wrong_reading_differs(root, tmp_path, field, change, counter):
    """Gives verify, in a mount namespace of its own, a stat file with one field changed."""
    with started("ready()") as pid:
        stat = Path(f"/proc/{pid}/stat")
        wait_for(lambda: stat.read_text().split()[2] == "S", "sleep")
        if change is None:
            change = 2 * lines_of(pid, look_at(pid))["rss"]["tolerance"] // 4096
        fields = stat.read_text().split()
        fields[field - 1] = str(int(fields[field - 1]) + change)
        (tmp_path / "stat").write_text(" ".join(fields))
        script = 'mount --bind "$1" "$2" && exec "$3" verify --format json --seconds 0 --pid "$4"'
        command = ["unshare", "--mount", "sh", "-c", script, "sh"]
        command += [tmp_path / "stat", stat, TASKMETER, str(pid)]
        result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1, result.stderr
    own = lines_of(pid, map(json.loads, result.stdout.splitlines()))
    assert [name for name, line in own.items() if line["verdict"] == "differ"] == [counter]


def test_any_name_parses_and_stays_text(root):
    with started(r"libc.prctl(15, b'=) Z 1 (\n\x1b[2J\xff'); ready()") as pid:
        line = lines_of(pid, look_at(pid))["cpu"]
        table = taskmeter("verify", "--pid", pid, "--seconds", 0).stdout
    assert line["comm"] == "=) Z 1 (\n\x1b[2J\ufffd"
    assert "\x1b" not in table
    assert len(table.splitlines()) == 7


def test_a_moving_tree_is_judged_fairly(root):
    code = """
def churn(work):
    def forever():
        while True: work()
    threading.Thread(target=forever).start()
churn(lambda: hold(32).close())
churn(lambda: subprocess.run('true'))
ready()
"""
    with started(code) as pid:
        assert set(lines_of(pid, look_at(pid, 0.5))) == {"cpu", "rss", "vmem"}


def test_a_process_that_outlives_its_first_thread(root):
    code = """
if (child := os.fork()) == 0:
    memory = hold(64)
    threading.Thread(target=os.read, args=(0, 1)).start()
    libc.pthread_exit(0)
while open(f'/proc/{child}/stat').read().split()[2] != 'Z': time.sleep(0.01)
ready()
"""
    with started(code) as pid:
        (rss,) = (line for line in look_at(pid) if line["counter"] == "rss" and line["pid"] != pid)
    assert rss["procfs"] > 64 * MIB


def test_all_finds_each_task(root):
    name = f"VERIFY_TEST_{os.getpid()}"
    with (
        started("ready()", env={name: "first"}) as first,
        started("ready()", env={name: "second"}) as second,
        started("ready()", env={}) as other,
    ):
        lines = rows("verify", "--all", "--track-env", name, "--seconds", 0)
    ids = {line["pid"]: line["id"] for line in lines}
    assert (ids[first], ids[second], ids.get(other)) == ("first", "second", None)


def test_shows_what_polling_misses(root):
    code = """
time.sleep(0.1)
for _ in range(30):
    if os.fork() == 0:
        burn(0.01)
        os._exit(0)
    os.wait()
hold(200).close()
"""
    tree = lines_of(None, rows("verify", "--", *python(code)))
    cpu, peak = tree["cpu"], tree["peak_rss"]
    assert cpu["procfs"] > 280 * MS
    assert cpu["missed"] == cpu["kernel"] - cpu["hadoop"] > 250 * MS
    assert cpu["note"] is None
    assert peak["kernel"] > 200 * MIB
    assert peak["missed"] == peak["kernel"] - peak["hadoop"]


def test_brief_threads_whose_time_procfs_drops_agree(root):
    code = """
for _ in range(200):
    threading.Thread(target=lambda: sum(range(50_000))).start()
    time.sleep(0.003)
"""
    cpu = lines_of(None, rows("verify", "--", *python(code)))["cpu"]
    assert (cpu["verdict"], cpu["note"]) == ("agree", None)
    assert cpu["unread"] >= 200 * MS


def test_an_orphans_cpu_is_compared_too(root):
    code = """
reader, writer = os.pipe()
if os.fork() == 0:
    if os.fork() == 0:
        os.setsid()
        burn(0.2)
    os._exit(0)
os.close(writer)
os.read(reader, 1)
"""
    cpu = lines_of(None, rows("verify", "--", *python(code)))["cpu"]
    assert cpu["procfs"] > 170 * MS
    assert cpu["note"] is None


def test_cpu_that_procfs_discards_is_explained(root):
    code = """
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
if os.fork() == 0:
    burn(0.2)
    os._exit(0)
libc.wait(None)
os._exit(0)
"""
    cpu = lines_of(None, rows("verify", "--", *python(code)))["cpu"]
    assert cpu["kernel"] - cpu["procfs"] > 190 * MS
    assert "waits for" in cpu["note"]


def test_the_commands_output_and_status_stay_apart(root):
    result = taskmeter("verify", "--format", "csv", "--", "sh", "-c", "echo own output; exit 3")
    assert "own output" in result.stderr
    assert "status 3" in result.stderr
    assert {line["verdict"] for line in csv.DictReader(result.stdout.splitlines())} == {"agree"}


def test_a_missing_command_is_an_error(root):
    assert "no-such-program" in taskmeter("verify", "--", "no-such-program", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "exactly one of"),
        ("--all --pid 1", "exactly one of"),
        ("--all -- true", "exactly one of"),
        ("--pid 0", "not a pid"),
        ("--pid 12x", "not a pid"),
        ("--pid 99999999999", "not a pid"),
        ("--pid 2147483647", "no process 2147483647"),
        ("--all --seconds nan", "--seconds cannot be"),
        ("--all --seconds -1", "--seconds cannot be"),
        ("--seconds 1 -- true", "only with --pid or --all"),
        ("--all --store a.db", "only with --history"),
        ("--pid 1 --track-env A", "only with --all"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    assert message in taskmeter("verify", *arguments.split(), status=2).stderr


def test_a_thread_is_not_taken_for_a_process():
    with started("threading.Thread(target=ready).start()") as pid:
        (thread,) = set(os.listdir(f"/proc/{pid}/task")) - {str(pid)}
        assert "is a thread" in taskmeter("verify", "--pid", thread, status=2).stderr
