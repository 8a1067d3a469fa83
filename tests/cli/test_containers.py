"""Containers staged by hand: launch chains that the embedded YARN cannot make, and tenants' files
that must not hang, crash or mislead the agent. A shell named `java` stands in for the task."""

import itertools
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hadoop.cluster import write_configuration
from harness import Agent, rows, taskmeter, wait_for
from memory_group import memory_group
from records import write_export

ALICE, MALLORY = 54321, 54322
CLUSTER_TIME = time.time_ns() // 1_000_000
application_numbers = itertools.count(1)
FACTS = {"job_name": "staged", "configured_mb": 2048, "input_bytes": 1 << 29, "rule_mb": 1024}
UNKNOWN_JOB = {**dict.fromkeys(FACTS), "input_bytes": 1 << 29}
UNKNOWN_SPLIT = {**FACTS, "input_bytes": None, "rule_mb": None}


class Container:
    """A map's folders as LinuxContainerExecutor leaves them."""

    def __init__(self, disk, user="alice", uid=ALICE, numbers=None):
        self.uid = uid
        self.numbers = numbers or f"{CLUSTER_TIME}_{next(application_numbers):04}"
        self.id = f"container_e07_{self.numbers}_01_000002"
        self.attempt = f"attempt_{self.numbers}_m_000000_0"
        self.application = f"application_{self.numbers}"
        home = disk / "usercache" / user
        self.work = home / "appcache" / self.application / self.id
        self.logs = disk / "logs" / self.application / self.id
        cached = self.work.parent / "filecache/12/job.xml"
        for folder in (self.work, self.logs, cached.parent):
            folder.mkdir(parents=True)
        write_configuration(
            cached, {"mapreduce.job.name": "staged", "mapreduce.map.memory.mb": 2048}
        )
        self.job_xml, self.syslog = self.work / "job.xml", self.logs / "syslog"
        self.job_xml.symlink_to(cached)
        self.syslog.write_text(f"INFO MapTask: Processing split: hdfs://a:8020/b:7+{1 << 29}\n")
        shutil.copy("/bin/sh", self.work / "java")
        for path in (home, self.work, self.logs, self.syslog):
            os.chown(path, uid, uid)
        home.chmod(0o750)

    def run(self, task=":", through=()):
        java = ["./java", "-c", task, "-Xmx1g", f"-Dyarn.app.container.log.dir={self.logs}"]
        java += ["org.apache.hadoop.mapred.YarnChild", "127.0.0.1", "1", self.attempt, "2"]
        script = self.work / "launch_container.sh"
        command = shlex.quote(f"{shlex.join(java)} >/dev/null")
        script.write_text(
            f"#!/bin/bash\nexport CONTAINER_ID={self.id}\nexec /bin/bash -c {command}\n"
        )
        script.chmod(0o755)
        become = ["setpriv", f"--reuid={self.uid}", f"--regid={self.uid}", "--clear-groups"]
        start = ["bash", script] if "unshare" in through else [script]
        command = [*through, *become, *start]
        subprocess.run(command, cwd=self.work, env={"PATH": os.environ["PATH"]}, check=True)

    def record(self, agent):
        def stored():
            return [r for r in agent.records("--job", self.application) if r["uid"] == self.uid]

        (record,) = wait_for(stored, f"record of {self.id}")
        return record

    def facts(self, agent):
        record = self.record(agent)
        return {name: record[name] for name in FACTS}


@pytest.fixture
def disk(root):
    with tempfile.TemporaryDirectory(prefix="taskmeter-disk-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def agent(root, tmp_path_factory):
    store = tmp_path_factory.mktemp("containers") / "records.db"
    with Agent(store, "--nodemanager", "none") as running:
        yield running
        assert running.process.poll() is None


@pytest.mark.parametrize(
    "through",
    [["setsid", "-w"], ["unshare", "--pid", "--fork", "--mount-proc"]],
    ids=["linux-container-executor", "docker"],
)
def test_launch_chain(agent, disk, through):
    container = Container(disk)
    container.run(through=through)
    record = container.record(agent)
    names = ("id", "kind", "container_id", "user", "granted_mb", "end_reason")
    expected = (container.attempt, "map", container.id, "alice", None, "finished")
    assert tuple(record[name] for name in names) == expected
    assert container.facts(agent) == FACTS


def test_a_record_is_stored_while_another_task_runs_on(agent, disk):
    staying, leaving = Container(disk), Container(disk)
    with ThreadPoolExecutor() as pool:
        stay = pool.submit(staying.run, ": >begun; while [ ! -e stop ]; do sleep 0.1; done")
        try:
            wait_for((staying.work / "begun").exists, "start of the other task")
            leaving.run()
            assert leaving.facts(agent) == FACTS
            assert not stay.done()
        finally:
            (staying.work / "stop").touch()


def test_reading_a_tasks_log_leaves_its_access_time(agent, disk):
    container = Container(disk)
    os.utime(container.syslog, (0, 0))
    container.run()
    assert container.facts(agent) == FACTS
    assert container.syslog.stat().st_atime == 0


def test_a_disk_reached_through_a_link(agent, disk):
    (disk / "real").mkdir()
    (disk / "data").symlink_to("real")
    container = Container(disk / "data")
    container.run()
    assert container.facts(agent) == FACTS
    assert container.record(agent)["user"] == "alice"


def test_grant_from_the_cgroup(agent, disk):
    container = Container(disk)
    with memory_group(container.id, 192) as members:
        join = ["sh", "-c", f'echo $$ >{members}; exec "$@"', "sh"]
        # The task lives until the agent has dealt with a later one.
        later = Container(disk)
        task = "touch started; until [ -e stop ]; do sleep 0.05; done"
        with ThreadPoolExecutor() as pool:
            pool.submit(container.run, task, join)
            try:
                wait_for((container.work / "started").exists, "task")
                later.run()
                later.record(agent)
            finally:
                (container.work / "stop").touch()
    record = container.record(agent)
    assert (record["granted_mb"], record["granted_source"]) == (192, "cgroup")


def link_elsewhere(path):
    elsewhere = shutil.copy(path, path.parents[2] / "elsewhere")
    path.unlink()
    path.symlink_to(elsewhere)


def make_fifo(path):
    path.unlink()
    os.mkfifo(path, 0o666)


def make_huge(path):
    path.unlink()
    with path.open("w") as file:
        file.write("<configuration><property><name>")
        file.truncate(1 << 40)


def make_private(path):
    """A hard link can put another's file in a tenant's folder."""
    text = path.read_text()
    path.unlink()
    path.write_text(text)
    path.chmod(0o640)


@pytest.mark.parametrize("spoil", [link_elsewhere, make_fifo, make_huge, make_private])
@pytest.mark.parametrize(
    ("file", "expected"), [("job_xml", UNKNOWN_JOB), ("syslog", UNKNOWN_SPLIT)]
)
def test_a_bad_file_costs_only_its_own_fields(agent, disk, spoil, file, expected):
    container = Container(disk)
    spoil(getattr(container, file))
    container.run()
    assert container.facts(agent) == expected


def test_a_link_to_another_applications_file(agent, disk):
    container, other = Container(disk), Container(disk)
    container.job_xml.unlink()
    container.job_xml.symlink_to(other.job_xml.readlink())
    container.run()
    assert container.facts(agent) == UNKNOWN_JOB


def test_files_that_shrink_as_they_are_read(agent, disk):
    container = Container(disk)
    container.job_xml.unlink()
    container.job_xml.touch()
    os.chown(container.job_xml, ALICE, ALICE)
    files = f"job.xml {container.syslog}"
    churn = f"while [ ! -e stop ]; do truncate -s 9M {files}; truncate -s 0 {files}; done"
    with subprocess.Popen(["sh", "-c", churn], cwd=container.work):
        try:
            container.syslog.write_text("")
            container.run()
            assert container.facts(agent) == dict.fromkeys(FACTS)
        finally:
            (container.work / "stop").touch()


def test_an_attempt_of_another_application_is_not_believed(agent, disk):
    container = Container(disk)
    container.attempt = f"attempt_{CLUSTER_TIME}_9999_m_000000_0"
    container.run()
    record = container.record(agent)
    assert (record["id"], record["kind"], record["attempt_id"]) == (container.id, "container", None)


def test_a_task_cannot_rename_itself(agent, disk):
    container, other = Container(disk), Container(disk)
    child = f"./java -c : x org.apache.hadoop.mapred.YarnChild h 1 {container.attempt[:-1]}9 2"
    container.run(f"CONTAINER_ID={other.id} exec {child}")
    assert container.record(agent)["id"] == container.attempt
    assert agent.records("--job", other.application) == []


def test_a_forged_place_gives_no_user_and_taints_no_advice(agent, disk):
    real = Container(disk)
    forged = Container(disk / "forged", uid=MALLORY, numbers=real.numbers)
    os.chown(disk / "forged/usercache", MALLORY, MALLORY)
    write_configuration(
        forged.job_xml, {"mapreduce.job.name": "staged", "mapreduce.map.memory.mb": 1}
    )
    forged.run("head -c 200M /dev/zero | tail -c 200M")
    real.run()
    assert forged.record(agent)["user"] is None
    assert "--nodemanager-user" in agent.log.read_text()
    assert real.facts(agent) == FACTS

    alone = disk / "alone.jsonl"
    write_export(alone, [record for record in agent.records() if record["uid"] == ALICE])
    advice = [
        [row["advice"] for row in rows("explain", real.id, "--store", store) if row["user"]]
        for store in (agent.store, alone)
    ]
    assert advice[0] == advice[1] != [None]


def test_a_real_users_folder_under_another_uid_gives_no_user(agent, disk):
    container = Container(disk)
    (disk / "usercache/alice").chmod(0o755)
    container.uid = MALLORY
    container.run()
    assert container.record(agent)["user"] is None


def test_a_job_name_cannot_drive_the_terminal(agent, disk):
    container = Container(disk)
    write_configuration(container.job_xml, {"mapreduce.job.name": "a\x9b2J\u202e" + "b" * 60_000})
    container.run()
    assert len(container.record(agent)["job_name"]) <= 512
    page = taskmeter("explain", container.id, "--store", agent.store).stdout
    assert "a\\x9b2J\\u202eb" in page


def test_a_silent_nodemanager_delays_nothing_for_long(disk, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with Agent(tmp_path / "records.db", "--nodemanager", url) as agent:
            containers = [Container(disk) for _ in range(10)]
            for container in containers:
                container.run()
            # One request at a time, each to its time limit, would outlast this wait.
            assert containers[-1].facts(agent) == FACTS
            assert containers[-1].record(agent)["granted_mb"] is None
            assert agent.stop() == 0


def test_a_nodemanager_under_another_account(disk, tmp_path):
    container = Container(disk)
    shutil.chown(disk / "usercache", "daemon")
    options = ["--nodemanager", "none", "--nodemanager-user", "daemon"]
    with Agent(tmp_path / "records.db", *options) as agent:
        container.run()
        assert container.record(agent)["user"] == "alice"


def test_a_nodemanager_address_must_be_a_url(tmp_path):
    result = taskmeter("agent", "--store", tmp_path / "db", "--nodemanager", "8042", status=None)
    assert result.returncode != 0 and "takes a URL" in result.stderr
