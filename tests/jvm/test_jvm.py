"""The record's JVM figures, against what the JVM says of itself."""

import json
import os
import re
import resource
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, TASKMETER, Agent, taskmeter, wait_for

MIB = 1 << 20
CLASSES = BUILD / "tests/jvm"
JDKS = os.environ["JDKS"].split()
FIGURES = ["gc_time_ms", "gc_count", "gc_collector", "peak_committed_heap_bytes"]
CHURN = "hold=40 garbage=200 collect drop hold=80 garbage=200 print"

pytestmark = pytest.mark.usefixtures("root")
each_jdk = pytest.mark.parametrize("jdk", JDKS, ids=os.path.basename)


def heap(steps, *options, collector="Serial", jdk=JDKS[0], classes=CLASSES):
    options = ["-Xms16m", "-Xmx256m", f"-XX:+Use{collector}GC", *options]
    return [f"{jdk}/bin/java", *options, "-cp", str(classes), "Heap", *steps.split()]


class Meter:
    def __init__(self, folder):
        self.path = folder / "record.json"
        self.arguments = ["run", "--format", "json", "-o", self.path, "--"]

    def record(self):
        return json.loads(self.path.read_text())

    def run(self, command, **options):
        """Gives the record, and what the command printed."""
        output = taskmeter(*self.arguments, *command, **options).stdout
        return self.record(), [json.loads(line) for line in output.splitlines()]

    def start(self, command):
        command = [TASKMETER, *self.arguments, *command]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


@pytest.fixture
def meter(tmp_path):
    return Meter(tmp_path)


def assert_matches(record, beans):
    assert beans["count"] > 0
    assert abs(record["gc_time_ms"] - beans["gc_ms"]) <= beans["gc_ms"] * 0.02 + 5
    assert record["gc_count"] == beans["count"]
    assert record["committed_heap_bytes"] == pytest.approx(beans["committed"], rel=0.02)
    assert record["peak_committed_heap_bytes"] >= record["committed_heap_bytes"]


def assert_no_figures(record):
    assert [record[name] for name in FIGURES] == [None] * len(FIGURES)
    assert record["unread_jvms"] == 1


@pytest.mark.skipif(len(JDKS) < 2, reason="no second JDK: set OTHER_JDK, or install micromamba")
def test_the_jdks_differ():
    versions = {subprocess.check_output([f"{jdk}/bin/java", "--version"]) for jdk in JDKS}
    assert len(versions) == 2


@each_jdk
@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1"])
def test_figures_match_the_beans(meter, jdk, collector):
    # The last collection ends any concurrent cycle, which could pause after the figures are out.
    steps = CHURN.replace("print", "collect print")
    record, [beans] = meter.run(heap(steps, collector=collector, jdk=jdk))
    print(collector, beans, record["gc_time_ms"], record["committed_heap_bytes"])
    assert_matches(record, beans)
    assert record["gc_collector"] == collector
    assert record["max_heap_bytes"] == 256 * MIB
    assert 80 * MIB <= record["peak_live_heap_bytes"] <= record["peak_committed_heap_bytes"]
    assert record["unread_jvms"] == record["child_gc_time_ms"] == 0


@each_jdk
@pytest.mark.parametrize(("option", "name"), [("Z", "ZGC"), ("Shenandoah", "Shenandoah")])
def test_concurrent_collectors(meter, jdk, option, name):
    steps = "hold=30 collect collect print"
    record, [beans] = meter.run(heap(steps, "-Xms256m", collector=option, jdk=jdk))
    assert record["gc_collector"] == name
    assert record["gc_count"] > 0
    if name == "ZGC":
        assert record["gc_time_ms"] < beans["gc_ms"]
    else:
        assert beans["gc_ms"] < record["gc_time_ms"] <= 2 * beans["gc_ms"] + 5
    assert record["committed_heap_bytes"] == beans["committed"]
    assert record["live_heap_exact"] is False


def test_peaks_outlast_a_heap_that_shrinks(meter):
    steps = "hold=100 collect print sleep=2000 drop collect print"
    record, [high, low] = meter.run(heap(steps, collector="G1"))
    assert low["committed"] < high["committed"] / 4
    assert_matches(record, low)
    assert record["peak_committed_heap_bytes"] >= high["committed"] * 0.98
    assert 100 * MIB <= record["peak_live_heap_bytes"] <= 115 * MIB


def test_a_peak_between_two_looks_is_not_called_exact(meter):
    with meter.start(heap("print wait hold=100 collect drop collect print wait")) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGSTOP)
        run.stdin.write(b"\n")
        run.stdout.readline()
        run.send_signal(signal.SIGCONT)
        wait_for(lambda: holds_perf_data(run.pid), "open hsperfdata file")
    assert meter.record()["peak_live_heap_bytes"] < 100 * MIB
    assert meter.record()["live_heap_exact"] is False


def holds_perf_data(pid):
    listing = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True)
    return "hsperfdata_root/" in listing.stdout


def test_young_collections_alone_leave_the_peak_exact(meter):
    record, _ = meter.run(heap("hold=20 garbage=500", "-Xms256m"))
    assert 20 * MIB <= record["peak_live_heap_bytes"] <= 24 * MIB
    assert record["peak_used_heap_bytes"] >= record["peak_live_heap_bytes"]
    assert record["live_heap_exact"] is True


def used_and_logged_mib(meter, steps, **jvm):
    """Our peak, and the most that the JVM's log shows before a collection."""
    log = meter.path.with_name("gc.log")
    options = ["-Xms256m", "-Xmn100m", f"-Xlog:gc:{log}"]
    record, _ = meter.run(heap(f"hold=20 collect sleep=1400 {steps}", *options, **jvm))
    logged = max(map(int, re.findall(r"(\d+)M->", log.read_text())))
    return record["peak_used_heap_bytes"] / MIB, logged


@each_jdk
@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1"])
def test_the_top_before_a_collection_is_found_between_looks(meter, jdk, collector):
    used, logged = used_and_logged_mib(meter, "litter=110", collector=collector, jdk=jdk)
    assert used == pytest.approx(logged, rel=0.05)


@pytest.mark.parametrize("collector", ["Serial", "G1"])
def test_an_eden_collected_early_is_not_taken_as_full(meter, collector):
    used, logged = used_and_logged_mib(meter, "litter=40 collect", collector=collector)
    assert used == pytest.approx(logged, rel=0.05)


@each_jdk
def test_a_jvm_that_only_starts(meter, jdk):
    record, _ = meter.run([f"{jdk}/bin/java", "-Xms64m", "-Xmx64m", "-XX:+UseG1GC", "-version"])
    assert (record["gc_count"], record["gc_time_ms"]) == (0, 0)
    assert record["peak_committed_heap_bytes"] == 64 * MIB
    assert record["peak_live_heap_bytes"] is None


def test_a_killed_jvm(meter):
    with meter.start(["sh", "-c", 'echo $$; exec "$@"', "sh", *heap(f"{CHURN} wait")]) as run:
        pid, beans = int(run.stdout.readline()), json.loads(run.stdout.readline())
        os.kill(pid, signal.SIGKILL)
    assert run.returncode == 128 + signal.SIGKILL
    assert_matches(meter.record(), beans)


def in_container(*options, before=""):
    """The JVM is pid 1, and has a /tmp of its own."""
    java = shlex.join(heap(CHURN, *options, classes="/tmp"))
    script = f'cd "$0"; mount -t tmpfs none /tmp; cp Heap.class /tmp; cd /; {before} {java}'
    return ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec", script, CLASSES]


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_a_jvm_in_a_container(meter, user):
    record, [beans] = meter.run(in_container(before=f"exec setpriv --reuid {user}"))
    assert_matches(record, beans)


@pytest.mark.parametrize("perf_data", ["+", "-"])
def test_a_stale_file_of_the_same_pid(meter, tmp_path, perf_data):
    stale = tmp_path / "stale"
    subprocess.run(heap("garbage=99", f"-XX:PerfDataSaveFile={stale}", collector="G1"), check=True)
    plant = "mkdir /tmp/hsperfdata_root; cat >/tmp/hsperfdata_root/1; exec"
    with stale.open() as contents:
        command = in_container(f"-XX:{perf_data}UsePerfData", before=plant)
        record, [beans] = meter.run(command, stdin=contents)
    if perf_data == "+":
        assert_matches(record, beans)
    else:
        assert_no_figures(record)


@pytest.mark.parametrize("option", ["-XX:-UsePerfData", "-XX:+PerfDisableSharedMem"])
def test_no_perf_data(meter, option):
    assert_no_figures(meter.run(heap("garbage=50", option))[0])


def test_several_jvms_add_up(meter):
    record, beans = meter.run(["sh", "-c", f"{shlex.join(heap(CHURN))}; " * 2])
    assert record["gc_count"] == beans[0]["count"] + beans[1]["count"]
    assert abs(record["child_gc_time_ms"] - beans[1]["gc_ms"]) <= beans[1]["gc_ms"] * 0.02 + 5


def test_a_second_folder_of_the_same_user(meter):
    java = shlex.join(heap(f"{CHURN} sleep=1000", classes="/tmp"))
    script = f"""cd {CLASSES}; mount -t tmpfs none /tmp; cp Heap.class /tmp; cd /; {java}
        echo other:x:0:0::/:/bin/sh >/tmp/passwd; mount --bind /tmp/passwd /etc/passwd
        mkdir /tmp/hsperfdata_other; {java}"""
    record, beans = meter.run(["unshare", "--mount", "sh", "-ec", script])
    assert record["gc_count"] == beans[0]["count"] + beans[1]["count"]


def test_thousands_of_launches_stay_within_bounds(meter, tmp_path):
    (tmp_path / "java").symlink_to("/bin/true")
    script = f"for i in $(seq 2000); do {tmp_path}/java; done; exec {shlex.join(heap(CHURN))}"
    record, [beans] = meter.run(
        ["sh", "-c", script],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    assert record["gc_count"] == beans["count"]
    assert record["unread_jvms"] == 2000


@pytest.mark.parametrize(
    "option", ["-Xss1m", "-XX:ActiveProcessorCount=20", "-XX:ParallelGCThreads=3"]
)
def test_gc_threads_are_those_that_the_jvm_chose(meter, option):
    assert_gc_threads_match(meter, JDKS[0], option)


def test_gc_threads_under_a_cpu_quota(meter):
    version_1 = Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").exists()
    group = Path("/sys/fs/cgroup", "cpu" if version_1 else "", f"taskmeter-test-{os.getpid()}")
    group.mkdir()
    try:
        (group / ("cpu.cfs_quota_us" if version_1 else "cpu.max")).write_text("90000")
        join = f"echo $$ >{group}/cgroup.procs;"
        assert assert_gc_threads_match(meter, JDKS[-1], "-Xss1m", join) == 1
    finally:
        wait_for(lambda: not (group / "cgroup.procs").read_text(), "empty cgroup")
        group.rmdir()


def assert_gc_threads_match(meter, jdk, option, before=""):
    java = shlex.join(heap("", option, "-XX:+PrintFlagsFinal", collector="G1", jdk=jdk))
    script = f"{before} {java} | awk '$2 == \"ParallelGCThreads\" {{ print $4 }}'"
    record, [chosen] = meter.run(["sh", "-c", script])
    assert record["gc_threads"] == chosen
    return chosen


def test_the_agent_reads_them_too(tmp_path):
    name = f"JVM_TEST_{os.getpid()}"
    with Agent(tmp_path / "records.db", "--track-env", name) as agent:
        beans = json.loads(subprocess.check_output(heap(CHURN), env={name: name}))
        [record] = wait_for(lambda: [r for r in agent.records() if r["id"] == name], "record")
    assert_matches(record, beans)
