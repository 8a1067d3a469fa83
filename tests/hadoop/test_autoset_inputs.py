"""Configuration files and splits, against Hadoop's own classes."""

import json
import os
import subprocess

import pytest
from hadoop.cluster import QUICK_START, TEST_JAR
from harness import BUILD, rows, taskmeter

MEMORY, OPTIONS = "mapreduce.map.memory.mb", "mapreduce.map.java.opts"
UNIT, RATIO = "map.unit-input.length", "mapreduce.job.heap.memory-mb.ratio"
ENVIRONMENT = {**os.environ, "TEST_MB": "3000", "TEST_EMPTY": ""}
SPLITS = ["0", "127", "128", "255", "65536", str(128 << 20), str(5 << 32), "1000+2000+70000"]


def entry(key, value, more=""):
    return f"<property><name>{key}</name><value>{value}</value>{more}</property>"


def site(*entries, prologue=""):
    namespace = 'xmlns:xi="http://www.w3.org/2001/XInclude"'
    return f"{prologue}<configuration {namespace}>{''.join(entries)}</configuration>"


def include(name, fallback=None):
    body = "" if fallback is None else f"<xi:fallback>{fallback}</xi:fallback>"
    return f'<xi:include href="{name}">{body}</xi:include>'


def chain(length):
    links = [entry(f"v{i}", f"${{v{i + 1}}}") for i in range(1, length)]
    return site(entry(MEMORY, "${v1}"), *links, entry(f"v{length}", 2222))


FINAL = "<final>true</final>"
FIRST, SECOND = site(entry(MEMORY, 2000)), site(entry(MEMORY, 3000))
OTHER_FILES = {"part.xml": site(entry(MEMORY, 2500)), "entity.xml": entry(MEMORY, 2600)}
CASES = {
    "defaults": [site()],
    "later file": [FIRST, SECOND],
    "later entry": [site(entry(MEMORY, 2000), entry(MEMORY, 3000))],
    "final": [site(entry(MEMORY, 2000, FINAL)), SECOND],
    "final with spaces": [site(entry(MEMORY, 2000, "<final> true </final>")), SECOND],
    "final in capitals": [site(entry(MEMORY, 2000, "<final>TRUE</final>")), SECOND],
    "final with no value": [site(entry(MEMORY, "", FINAL)), SECOND],
    "empty value": [FIRST, site(entry(MEMORY, ""))],
    "blank value": [site(entry(MEMORY, " "))],
    "attributes": [site(f'<property name="{MEMORY}" value="2000" final="true"/>'), SECOND],
    "value first": [site(f"<property><value>2000</value><name>{MEMORY}</name></property>")],
    "description": [site(entry(MEMORY, 2000, "<description>9 <b>9</b></description>"))],
    "spaces": [site(entry(f"\n {MEMORY}\t", "\n 2000 \n"))],
    "comments": [site(entry(MEMORY, "20<!-- 9 -->00"), f"<!-- {entry(MEMORY, 9000)} -->")],
    "cdata": [site(entry(MEMORY, "<![CDATA[20]]>&#48;0"))],
    "byte order mark": ["\ufeff" + FIRST],
    "utf-16": [FIRST.encode("utf-16")],
    "windows-1252": [
        site(
            entry("note", "5 \u20ac"),
            entry(MEMORY, 2000),
            prologue='<?xml version="1.0" encoding="windows-1252"?>',
        ).encode("cp1252")
    ],
    "hexadecimal": [site(entry(MEMORY, "0x800"))],
    "sign and zeros": [site(entry(MEMORY, "+02000"))],
    "memory with a unit": [site(entry(MEMORY, "2g"))],
    "memory with a point": [site(entry(MEMORY, "2048.0"))],
    "memory over 32 bits": [site(entry(MEMORY, 1 << 32))],
    "suffix": [site(entry(UNIT, "128m"))],
    "capital suffix": [site(entry(UNIT, " 8G "))],
    "two-letter suffix": [site(entry(UNIT, "128MB"))],
    "suffix overflow": [site(entry(UNIT, "8e"))],
    "old name": [FIRST, site(entry("mapred.job.map.memory.mb", 3000))],
    "old name first": [site(entry("mapred.job.map.memory.mb", 3000)), FIRST],
    "old name final": [site(entry("mapred.job.map.memory.mb", 3000, FINAL)), FIRST],
    "old options": [site(entry("mapred.map.child.java.opts", "-Xmx3g"))],
    "shared options": [site(entry("mapred.child.java.opts", "-Xmx2000m"))],
    "own options": [site(entry("mapred.child.java.opts", "-Xmx2g"), entry(OPTIONS, "-ea"))],
    "admin options": [site(entry("mapreduce.admin.map.child.java.opts", "-Xmx2g"))],
    "last heap": [site(entry(OPTIONS, "-Xmx4g -Xms1g -Xmx2097152k -ea"), entry(MEMORY, -1))],
    "heap in bytes": [site(entry(OPTIONS, "-Xmx2147483648"), entry(MEMORY, 0))],
    "ratio": [site(entry(RATIO, "0.7f"), entry(MEMORY, 2010))],
    "ratio from heap": [site(entry(RATIO, ".6"), entry(OPTIONS, "-Xmx1200m"))],
    "ratio out of range": [site(entry(RATIO, 1.5), entry(MEMORY, 2000))],
    "variable": [site(entry(MEMORY, "${a}${b}"), entry("a", 20)), site(entry("b", "00"))],
    "nested variable": [site(entry(MEMORY, "${a${b}}"), entry("b", "x"), entry("ax", 2000))],
    "variable by old name": [
        site(entry(MEMORY, "${io.sort.mb}0"), entry("mapreduce.task.io.sort.mb", 200))
    ],
    "unbound variable": [site(entry(MEMORY, "${nothing}"))],
    "loop": [site(entry(MEMORY, "${a}"), entry("a", "${b}"), entry("b", "${a}"))],
    "longest chain": [chain(19)],
    "too long a chain": [chain(20)],
    "environment": [site(entry(MEMORY, "${env.TEST_MB:-2000}"))],
    "environment unset": [site(entry(MEMORY, "${env.TEST_UNSET-2000}"))],
    "environment empty": [site(entry(MEMORY, "${env.TEST_EMPTY:-20}${env.TEST_EMPTY-9}00"))],
    "include": [site(entry(MEMORY, 2000), include("part.xml"))],
    "include with a fallback": [site(include("part.xml", entry(MEMORY, 2700)))],
    "fallback": [site(include("absent.xml", entry(MEMORY, 2700)))],
    "missing include": [site(include("absent.xml"))],
    "entity": [
        site(entry(MEMORY, "&mb;"), prologue='<!DOCTYPE configuration [<!ENTITY mb "2000">]>')
    ],
    "external entity": [
        site("&part;", prologue='<!DOCTYPE configuration [<!ENTITY part SYSTEM "entity.xml">]>')
    ],
    "cut short": [FIRST[:-5]],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("readings")


@pytest.fixture(scope="module")
def hadoops_readings(folder):
    for name, sites in CASES.items():
        case = folder / "cases" / name.replace(" ", "_")
        case.mkdir(parents=True)
        files = {**OTHER_FILES, **{f"site-{i}.xml": text for i, text in enumerate(sites)}}
        for file, text in files.items():
            (case / file).write_bytes(text if isinstance(text, bytes) else text.encode())
    classpath = f"{(BUILD / 'hadoop.classpath').read_text().strip()}:{TEST_JAR}"
    command = ["java", *QUICK_START.split(), "-cp", classpath, "HadoopsReading"]
    output = subprocess.check_output([*command, folder / "cases", folder, *SPLITS], env=ENVIRONMENT)
    return json.loads(output)


@pytest.mark.parametrize("name", [name.replace(" ", "_") for name in CASES])
def test_configuration_is_read_as_hadoop_reads_it(hadoops_readings, folder, name):
    files = [f"--conf={path}" for path in sorted((folder / "cases" / name).glob("site-*"))]
    expected = hadoops_readings[name]
    if expected is None:
        refusal = taskmeter("autoset", "--input-bytes=1", *files, status=2, env=ENVIRONMENT)
        assert any(cause in refusal.stderr for cause in (MEMORY, UNIT, "site-0.xml, line 1"))
        return
    [row] = rows("autoset", "--input-bytes", expected["unit_bytes"], *files, env=ENVIRONMENT)
    assert row["configured_mb"] == row["rule_mb"] == expected["memory_mb"]
    assert row["heap_mb"] == expected["heap_mb"]


@pytest.mark.usefixtures("hadoops_readings")
def test_splits_that_hadoop_wrote(folder):
    lengths = [sum(map(int, split.split("+"))) for split in SPLITS]
    advice = rows("autoset", "--splits", folder / "job.splitmetainfo")
    assert [row["input_bytes"] for row in advice] == lengths
    assert [row["rule_mb"] for row in advice] == [-(-length // 2**20) for length in lengths]
    refusal = taskmeter("autoset", "--splits", folder / "job.split", status=2)
    assert "is a job.split. Give the job.splitmetainfo" in refusal.stderr
