"""A real single-node YARN with real container JVMs, and no HDFS. Build it: `make hadoop-programs`.

Most tests share the session's `cluster` and `agent` fixtures (conftest.py):

    def test_heap(cluster, agent):
        job = cluster.run("Work", cluster.inputs(1 << 20, 4 << 20), {"work.heap-mb": 50})
        assert job.succeeded, job.diagnostics
        for attempt in job.attempts:                   # Hadoop's own list: see Attempt
            record = job.records(agent)[attempt.attempt_id]

A job's class is a Mapper, or a `Consumer<Job>` that sets the job up, from any Java file under
tests/hadoop/. java/Work.java lists what that mapper can do. Settings are Hadoop's -D options.
Unless they say otherwise a job has no reducer, a map for each file and one try for each map.

`cluster.submit()` returns at once; then `job.wait()` or `job.kill()`. With `gate=True`, Work's
maps pause: `job.at_gate(n)` returns the ids of the first n, and `job.wait()` lets them go.
An application master lives 5 s past its job, so its record comes that much later.

For other daemon settings: `with Cluster(settings, extra_classpath=[jar]) as cluster`, and
`Agent(store, *cluster.agent_options)`. A cluster costs seconds of CPU, and so does each job.

Run it under scripts/on-loopback, as the make targets do: Hadoop opens some ports on all interfaces.
"""

import contextlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from harness import BUILD, wait_for

HADOOP_JAR = BUILD / "tests/hadoop/hadoop.jar"
TEST_JAR = BUILD / "tests/hadoop/tests.jar"
QUICK_START = (
    "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
DAEMON_OPTIONS = f"{QUICK_START} -XX:+UseSerialGC --add-opens=java.base/java.lang=ALL-UNNAMED"
LOG_SETTINGS = """\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d %p %c{1}: %m%n
"""
SETTINGS = {
    "fs.local.block.size": 1 << 30,
    "ipc.client.connect.max.retries": 1,
    "yarn.resourcemanager.hostname": "127.0.0.1",
    "yarn.resourcemanager.connect.max-wait.ms": 30_000,
    "yarn.resourcemanager.connect.retry-interval.ms": 1000,
    "yarn.nodemanager.hostname": "127.0.0.1",
    **{
        f"yarn.{server}.address": "127.0.0.1:0"
        for server in (
            "resourcemanager",
            "resourcemanager.scheduler",
            "resourcemanager.resource-tracker",
            "resourcemanager.admin",
            "resourcemanager.webapp",
            "nodemanager",
            "nodemanager.localizer",
            "nodemanager.webapp",
        )
    },
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
    "yarn.client.application-client-protocol.poll-interval-ms": 20,
    "yarn.scheduler.minimum-allocation-mb": 64,
    "yarn.scheduler.capacity.root.queues": "default,other",
    "yarn.scheduler.capacity.root.default.capacity": 90,
    "yarn.scheduler.capacity.root.default.user-limit-factor": 10,
    "yarn.scheduler.capacity.root.other.capacity": 10,
    "yarn.scheduler.capacity.root.other.user-limit-factor": 10,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 0.6,
    "yarn.scheduler.capacity.node-locality-delay": -1,
    "yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments": 100,
    "yarn.nodemanager.resource.memory-mb": 12288,
    # With this left true and no cgroups, Hadoop enforces no limit at all (YARN-11967).
    "yarn.nodemanager.resource.memory.enforced": False,
    "yarn.nodemanager.vmem-check-enabled": False,
    "yarn.nodemanager.container-monitor.interval-ms": 500,
    "yarn.nodemanager.disk-health-checker.enable": False,
    "yarn.nodemanager.aux-services": "mapreduce_shuffle",
    "yarn.app.mapreduce.am.resource.mb": 640,
    "yarn.app.mapreduce.am.command-opts": "-Xmx256m",
    "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 100,
    "mapreduce.framework.name": "yarn",
    "mapreduce.shuffle.port": 0,
    "mapreduce.jobhistory.address": "",
    "mapreduce.am.max-attempts": 1,
    "mapreduce.job.reduces": 0,
    "mapreduce.map.maxattempts": 1,
    "mapreduce.reduce.maxattempts": 1,
    "mapreduce.map.speculative": False,
    "mapreduce.reduce.speculative": False,
}


def as_text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def site_file_of(key):
    if key.startswith(("mapreduce.", "yarn.app.mapreduce.", "map.")):
        return "mapred-site.xml"
    return "yarn-site.xml" if key.startswith("yarn.") else "core-site.xml"


def write_configuration(path, settings):
    root = ElementTree.Element("configuration")
    for key, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = key
        ElementTree.SubElement(entry, "value").text = as_text(value)
    # Running daemons reread these files, and exit if they find half of one.
    ElementTree.ElementTree(root).write(f"{path}.new", encoding="utf-8")
    os.replace(f"{path}.new", path)


@dataclass
class Attempt:
    attempt_id: str
    container_id: str
    kind: str  # map or reduce
    status: str  # SUCCEEDED, FAILED or KILLED
    diagnostics: str
    millis: int
    input_bytes: int | None  # from job.splitmetainfo
    counters: dict


class Job:
    """Has `id` at once. wait() adds `succeeded`, `diagnostics`, `history` (the .jhist file),
    `attempts`, `counters`, `master_container_id` and `mb_seconds` (of maps and reducers)."""

    def __init__(self, cluster, job_id, output, gate):
        self.cluster, self.id, self.output, self.gate = cluster, job_id, output, gate
        self.application_id = job_id.replace("job", "application")

    def at_gate(self, count):
        def arrived():
            ids = sorted(path.name for path in self.gate.glob("attempt_*"))
            assert len(ids) >= count or not self.result(), f"{self.id} ended: {self.result()}"
            return ids[:count] if len(ids) >= count else None

        return wait_for(arrived, f"{count} maps at the gate", 600)

    def result(self):
        return self.cluster.ask("result", self.id)

    def wait(self, seconds=600):
        if self.gate:
            (self.gate / "open").touch()
        result = wait_for(self.result, f"end of {self.id}", seconds)
        assert "history" in result, f"{self.id} left no history: {result['diagnostics']}"
        self.succeeded, self.diagnostics = result["succeeded"], result["diagnostics"]
        self.history = Path(result["history"])
        self.master_container_id = result["master_container_id"]
        self.attempts = [Attempt(**row) for row in result["attempts"]]
        self.attempts.sort(key=lambda attempt: attempt.attempt_id)
        self.counters = result["counters"]
        mb_millis = (self.counters.get(f"MB_MILLIS_{kind}", 0) for kind in ("MAPS", "REDUCES"))
        self.mb_seconds = sum(mb_millis) / 1000
        return self

    def kill(self):
        self.cluster.ask("kill", self.id)

    def records(self, agent):
        """The job's records by id, once the agent has stored every attempt that ran to an end."""
        wanted = {a.container_id for a in self.attempts if a.status != "KILLED"}

        def stored():
            records = agent.records("--job", self.application_id)
            return wanted <= {record["container_id"] for record in records} and [records]

        return {r["id"]: r for r in wait_for(stored, f"records of {self.id}")[0]}

    def record_faults(self, agent):
        """A line for each attempt that lacks exactly one record with its container and split."""
        self.records(agent)
        stored = agent.records("--job", self.id)
        faults = []
        for attempt in self.attempts:
            wanted = [(attempt.container_id, attempt.kind, attempt.input_bytes)]
            own = (r for r in stored if r["attempt_id"] == attempt.attempt_id)
            found = [(r["container_id"], r["kind"], r["input_bytes"]) for r in own]
            if found != wanted:
                faults.append(f"{attempt.attempt_id}: Hadoop has {wanted}, the store {found}")
        return faults


class Cluster:
    """`settings` go into the *-site.xml files in `conf_dir`. `extra_classpath` reaches the daemons,
    the job client and the containers. `java_options` and `environment` are for the daemons' JVM,
    whose id is `pid` and whose output is in `log`. `quick_start=False` leaves tasks' JVMs with
    their stock compilers and class loading."""

    def __init__(
        self, settings=None, extra_classpath=(), java_options=(), environment=None, quick_start=True
    ):
        self.folder = Path(tempfile.mkdtemp(prefix="taskmeter-yarn-"))
        self.conf_dir = self.folder / "conf"
        self.conf_dir.mkdir()
        self.log = self.folder / "yarn.log"
        self.log_dir = self.folder / "logs"
        self.local_dir = self.folder / "local"
        self.classpath = ":".join(map(str, [HADOOP_JAR, TEST_JAR, *extra_classpath]))
        java = Path(shutil.which("java")).resolve()
        self.command = [java, *DAEMON_OPTIONS.split(), *java_options]
        self.command += ["-cp", f"{self.classpath}:{self.conf_dir}", "EmbeddedYarn"]
        self.environment = {**os.environ, "JAVA_HOME": str(java.parent.parent)}
        self.environment.update(environment or {})
        task_options = QUICK_START if quick_start else "-Djava.net.preferIPv4Stack=true"
        self.settings = {
            **SETTINGS,
            "hadoop.tmp.dir": self.folder / "tmp",
            "yarn.nodemanager.local-dirs": self.local_dir,
            "yarn.nodemanager.log-dirs": self.log_dir,
            "yarn.nodemanager.remote-app-log-dir": self.folder / "aggregated",
            "yarn.app.mapreduce.am.staging-dir": self.folder / "staging",
            "yarn.app.mapreduce.am.admin-command-opts": DAEMON_OPTIONS,
            "mapreduce.jobhistory.intermediate-done-dir": self.folder / "history",
            "mapreduce.application.classpath": self.classpath.replace(":", ","),
            "mapreduce.admin.map.child.java.opts": task_options,
            "mapreduce.admin.reduce.child.java.opts": task_options,
            **(settings or {}),
        }
        self.numbers = itertools.count()
        self.lock = threading.Lock()
        self.process = None

    def write_site_files(self):
        for name in ("core-site.xml", "yarn-site.xml", "mapred-site.xml"):
            own = {k: v for k, v in self.settings.items() if site_file_of(k) == name}
            write_configuration(self.conf_dir / name, own)

    def start(self):
        (self.conf_dir / "log4j.properties").write_text(LOG_SETTINGS)
        # The daemons cache what /jmx serves for this many seconds: short, like their heartbeats.
        (self.conf_dir / "hadoop-metrics2.properties").write_text("*.period=1\n")
        self.write_site_files()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self.folder,
                env=self.environment,
                encoding="utf-8",
                start_new_session=True,
            )
        self.pid = self.process.pid
        self.settings.update(self.ask("start"))
        self.write_site_files()
        self.nodemanager = f"http://{self.settings['yarn.nodemanager.webapp.address']}"
        self.agent_options = ["--nodemanager", self.nodemanager]
        return self

    def stop(self):
        """The JVM ends itself and its containers when its input closes, even if we are killed."""
        if self.process:
            with contextlib.suppress(BrokenPipeError):
                self.process.stdin.close()
            self.process.wait(120)
            self.process.stdout.close()
        wait_for(lambda: not self.kill_stragglers(), "end of the containers")
        shutil.rmtree(self.folder, ignore_errors=True)

    def container_pids(self):
        """Every process that works in one of this cluster's containers."""
        pids = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cwd").readlink().is_relative_to(self.local_dir):
                    pids.append(int(process.name))
        return pids

    def pids_with_argument(self, argument):
        for pid in self.container_pids():
            with contextlib.suppress(OSError):
                if argument.encode() in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                    yield pid

    def kill_stragglers(self):
        for pid in (pids := self.container_pids()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return pids

    def ask(self, verb, subject=None, **more):
        with self.lock:
            request = json.dumps({"verb": verb, "subject": subject, **more})
            print(request, file=self.process.stdin, flush=True)
            line = self.process.stdout.readline()
        assert line, f"the cluster died:\n{self.log.read_text()[-4000:]}"
        reply = json.loads(line)
        assert "error" not in reply, reply["error"]
        return reply["value"]

    def new_path(self, name):
        return self.folder / f"{name}-{next(self.numbers)}"

    def inputs(self, *sizes):
        """A new folder with a text file of each size in bytes."""
        folder = self.new_path("input")
        folder.mkdir()
        line = b"the quick brown fox jumps over the lazy dog " * 5 + b"\n"
        for index, size in enumerate(sizes):
            (folder / f"part-{index}").write_bytes((line * (size // len(line) + 1))[:size])
        return folder

    def submit(self, job_class, inputs, settings=None, gate=False):
        """`inputs` is a file or a folder, or a list of them."""
        paths = inputs if isinstance(inputs, list | tuple) else [inputs]
        settings = {
            "mapreduce.job.name": job_class,
            "mapreduce.input.fileinputformat.inputdir": ",".join(map(str, paths)),
            "mapreduce.output.fileoutputformat.outputdir": (output := self.new_path("output")),
            **(settings or {}),
        }
        if gate:
            gate = settings["work.gate"] = self.new_path("gate")
            gate.mkdir()
        as_strings = {key: as_text(value) for key, value in settings.items()}
        return Job(self, self.ask("submit", job_class, settings=as_strings), output, gate)

    def run(self, job_class, inputs, settings=None):
        return self.submit(job_class, inputs, settings).wait()

    def preempt(self, container_id):
        """Has the scheduler take a container back, by the call that its preemption policy makes."""
        self.ask("preempt", container_id)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()
