import os
import re
import signal
import subprocess
import sys

from harness import PROJECT, wait_for


def start(command, folder):
    environment = {**os.environ, "TMPDIR": str(folder), "PYTHONPATH": "tests"}
    return subprocess.Popen(
        command,
        cwd=PROJECT,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def assert_nothing_left(folder):
    assert list(folder.iterdir()) == []
    commands = subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)
    assert f"{folder}/" not in commands


def test_demo(root, tmp_path):
    with start(["make", "--no-print-directory", "demo"], tmp_path) as demo:
        output = demo.stdout.read()
    assert demo.returncode == 0, output
    assert len(re.findall(r"^attempt_\w+ .* agree$", output, re.M)) == 4 * 3
    maps = re.findall(
        r"^attempt_\w+ +[\d.]+ s +(\d+) MiB +(\d+) MiB +1024 MB +(\d+) MB$", output, re.M
    )
    assert [int(split) for _, split, _ in maps] == [96, 48, 16, 2]
    for peak, split, rule in maps:
        assert int(peak) > 2 * int(split) and rule == split
    assert_nothing_left(tmp_path)


def test_ctrl_c_cleans_up(root, tmp_path):
    with start([sys.executable, "-m", "hadoop.demo"], tmp_path) as demo:
        assert any("Running a job" in line for line in demo.stdout)
        wait_for(lambda: list(tmp_path.glob("*/logs/*/*/syslog")), "container", 600)
        os.killpg(demo.pid, signal.SIGINT)
        assert "Cleaning up" in demo.stdout.read()
    assert demo.returncode == 128 + signal.SIGINT
    assert_nothing_left(tmp_path)
