"""Which environments open a tree. Expected: what a plain reading of each environment says."""

import os
import random
import subprocess

from harness import Agent, wait_for

NAME = f"LAUNCH_TEST_{os.getpid()}"
SHORT_NAME = "q"
DECOYS = [
    (NAME[:-1], "shorter"),
    (NAME + "S", "longer"),
    ("X" + NAME, "later"),
    (NAME.lower(), "lower"),
    ("INSIDE", f"{NAME}=value"),
    ("a", ""),
    ("b", "\x01\x80\xff"),
    ("CLASSPATH", "x" * 20000),
]


def environments():
    for padding in range(140):
        yield {"P": "p" * padding, NAME: f"after-{padding}"}
    yield {NAME: "alone"}
    yield {NAME: ""}
    yield {}
    yield {**{f"V{number}": "" for number in range(30000)}, NAME: "after-many"}
    chance = random.Random(1)
    for number in range(200):
        wanted = [(NAME, f"long-{number}"), (SHORT_NAME, f"short-{number}")]
        yield dict(chance.sample(DECOYS + wanted, chance.randint(1, 6)))


def first_wanted(environment):
    return next((v for name, v in environment.items() if v and name in (NAME, SHORT_NAME)), None)


def test_the_first_tracked_variable_is_found_wherever_it_lies(root, tmp_path):
    options = "--nodemanager", "none", "--track-env", NAME, "--track-env", SHORT_NAME
    with Agent(tmp_path / "records.db", *options) as agent:
        for environment in environments():
            subprocess.run(["/bin/true"], env=environment, check=True)
        subprocess.run(["/bin/true"], env={NAME: "last"}, check=True)
        wait_for(lambda: any(record["id"] == "last" for record in agent.records()), "last record")
        found = [record["id"] for record in agent.records() if record["kind"] == "command"]
    assert sorted(found) == sorted([*filter(None, map(first_wanted, environments())), "last"])
