"""`make install` and `make deb`."""

import re
import subprocess

import pytest
from harness import BUILD, PROJECT, taskmeter
from service.tools import make, output

COMMANDS = re.findall(r"^  ([a-z]+) ", taskmeter("--help").stdout, re.M)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


@pytest.fixture(scope="module")
def package():
    make("deb")
    (path,) = BUILD.glob("taskmeter_*.deb")
    return path


def test_destdir_leaves_no_trace_and_settings_are_kept(tmp_path):
    stage = tmp_path / "a stage"
    settings = stage / "etc/default/taskmeter"
    make("install", "PREFIX=/usr", f"DESTDIR={stage}")
    settings.write_text("mine")
    make("install", "PREFIX=/usr", f"DESTDIR={stage}")
    assert settings.read_text() == "mine"
    unit = (stage / "usr/lib/systemd/system/taskmeter.service").read_text()
    assert "ExecStart=/usr/bin/taskmeter agent" in unit and "=-/etc/default/taskmeter" in unit


def test_systemd_accepts_the_unit(prefix):
    unit = prefix / "lib/systemd/system/taskmeter.service"
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    # 50 of 100 is where systemd stops calling a service's exposure "OK".
    output("systemd-analyze", "security", "--offline=yes", "--threshold=49", unit)


def test_the_man_page_has_every_option(prefix):
    page = prefix / "share/man/man1/taskmeter.1"
    environment = {"MANWIDTH": "80", "LC_ALL": "C.UTF-8", "PATH": "/usr/bin"}
    shown = subprocess.run(
        ["man", "--warnings", "-l", page], capture_output=True, text=True, env=environment
    )
    assert shown.stderr == "" and "@" not in shown.stdout
    sections = dict(re.findall(r"^   taskmeter (\w+)(.*?)(?=^ {0,3}\S)", shown.stdout, re.M | re.S))
    for command in COMMANDS:
        options = set(
            re.findall(r"^  (?:-., )?(--[\w-]+)", taskmeter(command, "--help").stdout, re.M)
        )
        assert options - {"--help"} <= set(re.findall(r"--[\w-]+", sections[command]))


@pytest.mark.parametrize(
    "words, expected",
    [
        ("a", "agent autoset"),
        ("agent --li", "--listen"),
        ("run --ou", "--output"),
        ("top --format ''", "csv json table"),
        ("top --format = j", "json"),
        ("report --by q", "queue"),
        ("run -- systemd-analyz", "systemd-analyze"),
        ("run -- ls --st", ""),
    ],
)
def test_completion(prefix, words, expected):
    script = f"""
        . {prefix}/share/bash-completion/completions/taskmeter
        COMP_WORDS=({prefix}/bin/taskmeter {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _taskmeter "${{COMP_WORDS[0]}}" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}"
    """
    assert set(output("bash", "-c", script).split()) == set(expected.split())


def test_lintian_finds_no_error(package):
    output("lintian", "--fail-on", "error", package)


def test_the_package_installs_works_and_purges(root, package, tmp_path):
    script = PROJECT / "tests/service/try-package"
    output("unshare", "--mount", "--net", script, package, tmp_path, PROJECT, timeout=300)
