"""Only the commands that make requests load libcurl."""

import subprocess

import pytest
from harness import TASKMETER

pytestmark = pytest.mark.usefixtures("root")


def without_libcurl(*arguments):
    script = 'mount --bind /dev/null /usr/lib/*/libcurl.so.4 && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, "-", TASKMETER, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_run_does_not_load_it():
    assert without_libcurl("run", "--", "sh", "-c", "exit 7").returncode == 7


@pytest.mark.parametrize("command", ["top", "agent"])
def test_those_that_need_it_say_so_at_once(command, tmp_path):
    options = ["--store", tmp_path / "records.db", "--listen", "127.0.0.1:0"]
    result = without_libcurl(command, *(options if command == "agent" else []))
    assert result.returncode != 0
    assert "Install the package libcurl4" in result.stderr
