"""The systemd unit. Other tools hold the agent to its terms, so no systemd need be running."""

import re
import signal
import socket
import subprocess
from contextlib import ExitStack

import pytest
from harness import PROJECT, Agent, rows, wait_for
from service.tools import NOBODY, output

UNIT = (PROJECT / "packaging/taskmeter.service.in").read_text()


def setting(name):
    return re.search(rf"^{name}=(.*)", UNIT, re.M)[1].split()


def allowed_calls(names):
    for name in names:
        if name.startswith("@"):
            lines = output("systemd-analyze", "syscall-filter", name).splitlines()[1:]
            yield from allowed_calls(line.strip() for line in lines if "#" not in line)
        else:
            yield name


def confined(agent, capabilities, *prefix):
    """Everything is read-only to it but the store's folder and what the unit opens."""
    writable = [agent.store.parent, *setting("ReadWritePaths")]
    mounts = [f"mount --bind {path} {path}" for path in writable]
    mounts += [f"mount -o remount,bind,ro {path}" for path in ("/", "/sys")]
    bounds = ",+".join(["-all", *(name.removeprefix("CAP_").lower() for name in capabilities)])
    agent.command[:0] = [
        *("unshare", "--mount", "sh", "-ec", "; ".join([*mounts, 'exec "$@"']), "sh", *prefix),
        *("setpriv", "--no-new-privs", "--inh-caps=-all", f"--bounding-set={bounds}"),
    ]
    return agent


@pytest.fixture(scope="module")
def tenant(agent):
    """Another user's JVM with a /tmp of its own, as under Docker, started before the agent under
    test. (`agent` has mounted the BPF filesystem, as systemd would have.)"""
    source = """class Wait { public static void main(String[] none) throws Exception {
        System.gc(); System.out.println(); System.in.read(); } }"""
    script = f"""mount -t tmpfs tmp /tmp; echo '{source}' >/tmp/Wait.java
        UNIT_TEST=tenant exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups \
            java -XX:TieredStopAtLevel=1 /tmp/Wait.java"""
    command = ["unshare", "--mount", "sh", "-ec", script]
    with subprocess.Popen(command, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as jvm:
        assert jvm.stdout.readline()
        yield


def does_its_job(agent):
    live = rows("top", "--agent", agent.address, "--filter", "tenant", "--interval", "0.1")
    return len(live) == 1 and live[0]["gc_time_ms"] is not None and live[0]["memory_bytes"] > 0


def test_the_agent_works_within_the_unit(tenant, container, tmp_path, monkeypatch):
    trace = tmp_path / "trace"
    agent = Agent(tmp_path / "r.db", "--track-env", "UNIT_TEST")
    confined(agent, setting("CapabilityBoundingSet"), "strace", "-ADfqq", "-o", trace)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", systemd.getsockname())
        with agent:
            assert systemd.recv(99) == b"READY=1"
            assert does_its_job(agent)
            container("erin", uid=NOBODY).end()
            wait_for(lambda: agent.records("--user", "erin"), "record")
            agent.stop(signal.SIGKILL)
            agent.start()
            assert "resumed" in agent.log.read_text() and does_its_job(agent)
            container("frank", uid=NOBODY).end()
            wait_for(lambda: agent.records("--user", "frank"), "record")
        assert agent.process.returncode == 0

    runs = wait_for(
        lambda: re.findall(
            r'execve\("\S+/taskmeter".*?(?=exit_group|"setpriv"|\Z)', trace.read_text(), re.S
        ),
        "trace",
    )
    calls = "".join(runs)
    assert len(runs) == 2
    used = set(re.findall(r"^\d+ +(\w+)\(", calls, re.M))
    assert {"bpf", "openat2"} <= used <= set(allowed_calls(setting("SystemCallFilter")))
    assert set(re.findall(r" socket\((\w+)", calls)) <= set(setting("RestrictAddressFamilies"))
    assert "PROT_WRITE|PROT_EXEC" not in calls


@pytest.mark.parametrize("missing", setting("CapabilityBoundingSet"))
def test_each_capability_is_needed(tenant, tmp_path, missing):
    agent = Agent(tmp_path / "r.db", "--track-env", "UNIT_TEST")
    confined(agent, set(setting("CapabilityBoundingSet")) - {missing})
    with ExitStack() as stack:
        try:
            stack.enter_context(agent)
        except AssertionError:
            assert agent.process.returncode == 2, agent.log.read_text()
        else:
            assert not does_its_job(agent)
