"""Who is answered, and that no client keeps another waiting."""

import json
import socket
import subprocess
from contextlib import ExitStack

import pytest
from harness import Agent, taskmeter, wait_for
from service.tools import NOBODY, connect, get, output, samples


def curl(url, *prefix, **options):
    text = output(*prefix, "curl", "-qsg", "--noproxy", "*", "-w", "%{http_code}", url, **options)
    return int(text[-3:]), text[:-3]


def test_slow_clients_lock_nobody_out(agent, container):
    with ExitStack() as stack:
        for number in range(600):
            client = stack.enter_context(connect(agent.address))
            client.sendall([b"", b"GET /metr", b"GET /metrics HTTP/1.1\r\n"][number % 3])
        never_reads = stack.enter_context(connect(agent.address))
        never_reads.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n" * 2000)
        assert samples(agent)["taskmeter_http_evictions_total"] >= 600 - 256
        task = container()
        task.end()
        wait_for(lambda: task.id in [r["id"] for r in agent.records()], "record")


def test_unread_replies_are_bounded(root, tmp_path):
    options = "--track-env", "UNREAD_TEST", "--task-series", "1000"
    with Agent(tmp_path / "r.db", *options) as agent, ExitStack() as stack:
        for _ in range(400):
            sleeper = subprocess.Popen(["/bin/sleep", "600"], env={"UNREAD_TEST": "漢" * 80})
            stack.enter_context(sleeper)
            stack.callback(sleeper.kill)
        reply_bytes = len(get(agent.address, "/metrics")[1].encode())
        for _ in range(40):
            stack.enter_context(connect(agent.address)).sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        kept = (4 << 20) // reply_bytes + 2
        assert kept < 20
        wait_for(lambda: samples(agent)["taskmeter_http_evictions_total"] >= 40 - kept, "evictions")


def test_one_connection_serves_many_requests(agent):
    with connect(agent.address) as client:
        request = b"GET /none HTTP/1.1\r\nHost: x\r\n"
        client.sendall((request + b"\r\n") * 99 + request + b"Connection: close\r\n\r\n")
        assert client.makefile("rb").read().count(b"HTTP/1.1 404") == 100


@pytest.mark.parametrize(
    "path", ["/", "/tasks/", "/tasks/1", "/tree/0", "/tree/-1", "/tree/1", "/tree/99999999999"]
)
def test_unknown_pages(agent, path):
    assert get(agent.address, path)[0] == 404


def test_bad_requests_are_refused(agent):
    assert get(agent.address, "/metrics", "POST")[0] == 501
    assert get(agent.address, "/metrics", "HEAD") == (200, "")
    assert get(agent.address, "/" + "x" * 8200)[0] == 414
    with connect(agent.address) as client:
        client.sendall(b"\0\xff nonsense\r\n\r\n")
    assert get(agent.address, "/metrics")[0] == 200


def test_a_user_sees_only_their_own_tasks(agent, container):
    theirs, other = container(uid=NOBODY), container()

    def seen(**user):
        lines = curl(f"{agent.address}/tasks", **user)[1].splitlines()
        return {json.loads(line)["id"] for line in lines} & {theirs.id, other.id}

    wait_for(lambda: seen() == {theirs.id, other.id}, "both tasks for root")
    assert seen(user=NOBODY) == {theirs.id}
    assert curl(f"{agent.address}/tasks/{theirs.root}", user=NOBODY)[0] == 200
    assert curl(f"{agent.address}/tasks/{other.root}", user=NOBODY)[0] == 404
    # A NodeManager runs as another user than its containers, and needs only numbers.
    status, figures = curl(f"{agent.address}/tree/{other.pid}", user=NOBODY)
    assert status == 200 and all(word.isdigit() for word in figures.split())


def test_another_host_gets_only_metrics(root, tmp_path, container):
    """The two hosts are private network namespaces, joined by a veth pair."""
    with ExitStack() as stack:

        def new_host():
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            command = ["unshare", "--net", "sh", "-c", "ip link set lo up; echo; cat"]
            keeper = stack.enter_context(subprocess.Popen(command, **pipes))
            keeper.stdout.readline()
            return keeper.pid, ["nsenter", f"--net=/proc/{keeper.pid}/ns/net"]

        (_, node), (far_pid, far) = new_host(), new_host()
        output(*node, *f"ip link add v0 type veth peer name v0 netns {far_pid}".split())
        for host, address in (node, "192.0.2.1/24"), (far, "192.0.2.2/24"):
            output(*host, "sh", "-c", f"ip address add {address} dev v0 && ip link set v0 up")
        agent = Agent(tmp_path / "records.db", listen="[::]:9746")
        agent.command[:0] = node
        stack.enter_context(agent)
        task = container()

        assert curl("192.0.2.1:9746/metrics", *far)[0] == 200
        for path in "/tasks", f"/tasks/{task.root}", f"/tree/{task.pid}":
            assert curl(f"192.0.2.1:9746{path}", *far)[0] == 403
            for address in "127.0.0.1", "[::1]", "192.0.2.1":
                assert curl(f"{address}:9746{path}", *node)[0] == 200
        # The kernel's lookup of this peer finds the agent's own listener, which is root's.
        assert (
            output(
                *far,
                "curl",
                "-qs",
                "--noproxy",
                "*",
                "--local-port",
                "9746",
                "-o/dev/null",
                "-w",
                "%{http_code}",
                "192.0.2.1:9746/tasks",
            )
            == "403"
        )


@pytest.mark.parametrize("address", ["9746", ":9746", "localhost", "127.0.0.1:99999", "http://a:1"])
def test_a_bad_address_is_explained(root, tmp_path, address):
    result = taskmeter("agent", "--store", tmp_path / "r.db", "--listen", address, status=2)
    assert "is not HOST:PORT" in result.stderr


def test_a_taken_port_is_explained(root, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = taskmeter("agent", "--store", tmp_path / "r.db", "--listen", address, status=2)
    assert "Address already in use" in result.stderr and "--listen" in result.stderr
