"""Runs the built program as its users do."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
BUILD = PROJECT / "build"
TASKMETER = BUILD / "taskmeter"


def taskmeter(*arguments, status=0, **options):
    """Runs a command and, unless status is None, checks its exit status."""
    command = [TASKMETER, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert status in (None, result.returncode), f"{command}: {result.returncode}: {result.stderr}"
    return result


def rows(command, *arguments, **options):
    output = taskmeter(command, "--format", "json", *arguments, **options).stdout
    return [json.loads(line) for line in output.splitlines()]


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"no {what} after {seconds} s"
        time.sleep(0.05)
    return value


class Agent:
    """An agent on a free loopback port. Leaving the block stops it and detaches all."""

    def __init__(self, store, *options, listen="127.0.0.1:0", program=TASKMETER):
        self.store = Path(store)
        self.log = self.store.with_suffix(".log")
        self.command = [program, "agent", "--store", self.store, "--listen", listen, *options]
        self.process = None
        self.address = None

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, stderr=log, start_new_session=True)

        def ready():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"ready.* http://(\S+)/metrics", self.log.read_text())

        self.address = wait_for(ready, "ready line")[1]
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def records(self, *filters):
        return rows("report", "--store", self.store, *filters)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if self.stop() != 0:
            taskmeter("agent", "--store", self.store, "--detach")
