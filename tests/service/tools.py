"""Tasks that do as they are told, and clients of the agent."""

import ast
import itertools
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

from harness import BUILD, PROJECT

MIB = 1 << 20
NOBODY = 65534
HADOOP_TREE = "org.apache.hadoop.yarn.util.ProcfsBasedProcessTree"
PLUGIN_TREE = "taskmeter.AgentProcessTree"

WORKER = """
import mmap, os, signal, sys, time

def hold(mib):
    return mmap.mmap(-1, mib << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)

def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass

def child(work, wait=False):
    ready, done = os.pipe()
    if not (pid := os.fork()):
        kept = work()
        os.write(done, b".")
        wait or signal.pause()
        os._exit(0)
    os.read(ready, 1)
    wait and os.waitpid(pid, 0)
    return pid

for line in sys.stdin:
    print(repr(eval(line)), flush=True)
"""
numbers = itertools.count(1)


class Container:
    """Started as DefaultContainerExecutor starts one: a wrapper, whose pid is `root`; under it a
    session leader, whose `pid` Hadoop would be given; and under that a worker."""

    def __init__(self, user="alice", uid=0):
        application = f"{os.getpid()}_{next(numbers):04}"
        self.id = f"container_{application}_01_000002"
        self.folder = Path(tempfile.mkdtemp(prefix="taskmeter-task-"))
        self.folder.chmod(0o755)
        work = self.folder / f"usercache/{user}/appcache/application_{application}/{self.id}"
        work.mkdir(parents=True)
        shutil.chown(self.folder / "usercache" / user, uid)
        (work / "worker.py").write_text(WORKER)
        (work / "launch_container.sh").write_text(f"{sys.executable} -S worker.py; exit $?\n")
        wrapper = work / "default_container_executor.sh"
        wrapper.write_text(f"setsid bash '{work}/launch_container.sh'; exit $?\n")
        self.process = subprocess.Popen(
            ["bash", wrapper],
            cwd=work,
            env={"PATH": os.defpath, "CONTAINER_ID": self.id},
            user=uid,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.root = self.process.pid
        self.pid, self.worker = self.do("os.getppid(), os.getpid()")

    def do(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        return ast.literal_eval(self.process.stdout.readline())

    def hold(self, mib):
        self.do(f"(held := hold({mib})) and None")

    def end(self):
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.process.communicate()


def connect(address):
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host, int(port)), timeout=60)


def get(address, path, method="GET"):
    connection = HTTPConnection(address, timeout=60)
    connection.request(method, path)
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode()


def samples(agent):
    """From each series, as written, to its value."""
    status, text = get(agent.address, "/metrics")
    assert status == 200
    return {name: float(value) for name, value in re.findall(r"^([^#].*) (\S+)$", text, re.M)}


def free_port():
    """One that the kernel will give to no other socket before the test binds it."""
    lowest_given = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    for port in random.sample(range(1024, lowest_given), 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError(f"no free port below {lowest_given}")


def output(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result.stdout


def make(*arguments):
    return output("make", "-C", PROJECT, *arguments, env={**os.environ, "MAKEFLAGS": ""})


def java_command(main_class, *arguments, java="java"):
    hadoop = (BUILD / "hadoop.classpath").read_text().strip()
    classpath = f"{BUILD}/tests/service/classes:{BUILD}/taskmeter.jar:{hadoop}"
    return [java, "-cp", classpath, main_class, *map(str, arguments)]
