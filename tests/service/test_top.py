"""`top`, in a real terminal and for scripts."""

import csv
import re
import shlex
import subprocess

import pytest
from harness import TASKMETER, Agent, rows, taskmeter, wait_for
from service.tools import MIB, free_port, output


class Terminal:
    def __init__(self, socket):
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]

    def start(self, *options, columns=80, lines=24):
        top = shlex.join(map(str, [TASKMETER, "top", "--interval", "0.2", *options]))
        command = f"LC_ALL=C.UTF-8 {top}; echo ended with $?; cat"
        output(*self.tmux, "new-session", "-d", "-x", columns, "-y", lines, command)

    def press(self, *keys):
        output(*self.tmux, "send-keys", *keys)

    def shows(self, pattern):
        def screen():
            self.last = output(*self.tmux, "capture-pane", "-p")
            return re.search(pattern, self.last, re.S) and self.last

        try:
            return wait_for(screen, pattern)
        except AssertionError:
            print(self.last)
            raise


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path / "tmux")
    yield terminal
    subprocess.run([*terminal.tmux, "kill-server"])


@pytest.fixture
def pair(container):
    small, large = container("top-small"), container("top-large")
    large.hold(200)
    return small, large


def test_sort_filter_and_open(agent, pair, terminal):
    small, large = pair
    terminal.start("--agent", agent.address, columns=160)
    terminal.shows("sorted by cpu_percent")
    terminal.press("/", "TOP-", "Enter", ">")
    screen = terminal.shows(f"^2 of .*by memory_bytes +filter: TOP-.*{large.id}.*{small.id}")
    assert re.search(rf"{large.id} .* top-large .* 2[012]\d(\.\d)? MiB", screen)
    terminal.press("r")
    terminal.shows(f"reversed.*{small.id}.*{large.id}")
    terminal.press("End", "Enter")
    terminal.shows(rf"3 processes in the task of pid {large.root}.*python\S* +{large.worker} ")
    terminal.press("Escape")
    terminal.shows("^2 of ")
    terminal.press("/", "lx", "BSpace", "Enter")
    assert small.id not in terminal.shows("^1 of .*filter: TOP-l\n")
    large.end()
    terminal.shows("^0 of ")
    terminal.press("Enter", "Down", "q")
    terminal.shows("ended with 0")


def test_fits_80_columns_and_survives_any_size(agent, pair, terminal):
    terminal.start("--agent", agent.address, "--filter", "top-")
    headings = r"ID +KIND +USER +CPU% +MEMORY +GRANTED +GRANT% +PEAK +GC.*_01_000002 "
    terminal.shows(headings)
    output(*terminal.tmux, "resize-window", "-x", 6, "-y", 2)
    terminal.press("NPage", ">", "Up")
    terminal.shows("^2 of")
    output(*terminal.tmux, "resize-window", "-x", 200, "-y", 30)
    terminal.shows(headings + ".*top-large")


def test_names_stay_text_and_the_agent_may_come_and_go(root, tmp_path, terminal):
    address = f"127.0.0.1:{free_port()}"
    agent = Agent(tmp_path / "r.db", "--track-env", "TOP_TEST", listen=address)
    name = {"TOP_TEST": "漢字\x1b[2J%s"}
    with subprocess.Popen(["/bin/cat"], env=name, stdin=subprocess.PIPE):
        with agent:
            terminal.start("--agent", address, "--filter", "漢", columns=120)
            terminal.shows(re.escape(r"漢字\x1b[2J%s"))
        terminal.shows("no agent answers")
        with agent:
            terminal.shows("^1 of ")


def test_once(agent, pair):
    small, large = pair
    options = "--agent", agent.address, "--filter", "top-", "--interval", "0.2"
    large.do("burn(0.2)")
    print("burn(600)", file=small.process.stdin, flush=True)
    busy, idle = rows("top", "--once", *options)
    assert (busy["id"], idle["id"]) == (small.id, large.id)
    assert 1 < busy["cpu_percent"] < 110 and idle["cpu_percent"] == 0
    assert 200 * MIB < idle["memory_bytes"] <= idle["peak_memory_bytes"] < 230 * MIB
    assert idle["granted_mb"] is None and idle["grant_percent"] is None

    text = taskmeter("top", *options, "--format", "csv", "--sort", "user").stdout
    assert [row["user"] for row in csv.DictReader(text.splitlines())] == ["top-large", "top-small"]
    assert large.id in taskmeter("top", *options).stdout

    processes = rows("top", "--agent", agent.address, "--pid", large.root, "--sort", "cpu_ns")
    parents = {process["pid"]: process["parent_pid"] for process in processes}
    assert (parents[large.worker], parents[large.pid]) == (large.pid, large.root)
    assert processes[0]["pid"] == large.worker and processes[0]["cpu_ns"] > 0.2e9


@pytest.mark.parametrize(
    "options, message",
    [
        (["--sort", "size"], "Choose from id, kind"),
        (["--interval", "0"], "from 0.1"),
        (["--interval", "nan"], "from 0.1"),
        (["--agent", "9746"], "not HOST:PORT"),
        ([], "no agent answers"),
    ],
)
def test_mistakes_are_explained(options, message):
    nowhere = f"127.0.0.1:{free_port()}"
    assert message in taskmeter("top", "--agent", nowhere, *options, status=2).stderr
