"""A function for each fuzz target, which gives valid inputs to start from. It gets a folder."""

import json
import subprocess
from pathlib import Path

from hadoop.cluster import write_configuration
from hadoop.history_tool import history_tool
from records import json_lines, record

APPLICATION = "application_1_0001"
CONTAINER = "container_1_0001_01_000002"
ATTEMPT = "attempt_1_0001_m_000000_0"
WORK_FOLDER = f"/usercache/ann/appcache/{APPLICATION}/{CONTAINER}"


def conf(folder):
    settings = {
        "mapreduce.job.name": "count 2026-03-01 ${user.name}",
        "user.name": "${env.USER:-ann}",
        "mapreduce.map.memory.mb": -1,
        "mapreduce.map.resource.memory": "2Gi",
        "mapreduce.map.java.opts": "-Xms1g -Xmx2048m -Dx='a b'",
        "mapreduce.job.heap.memory-mb.ratio": 0.8,
        "map.unit-input.length": "1g",
        "yarn.scheduler.minimum-allocation-mb": "0x200",
        "yarn.nodemanager.vmem-pmem-ratio": 2.1,
    }
    write_configuration(folder / "job.xml", settings)
    final = "<property name='io.sort.mb' value='9'><final>true</final></property>"
    return [(folder / "job.xml").read_bytes(), f"<configuration>{final}</configuration>"]


def container_paths(_):
    return [WORK_FOLDER, f"-Dyarn.app.container.log.dir=/{APPLICATION}/{CONTAINER}"]


def environment(_):
    return [f"A=b\0CONTAINER_ID={CONTAINER}\0", f"bash\0{WORK_FOLDER}/launch_container.sh\0"]


def exports(_):
    return [json_lines([record(), record(peak_processes=[{"comm": "java", "bytes": 1}])])]


def history(folder):
    binary, text = folder / "binary", folder / "text"
    history_tool("write", binary, "BINARY", 3, "write", text, "JSON", 2)
    # With a small schema, more of the changes fall on the events.
    kinds = {"type": "enum", "name": "T", "symbols": ["JOB_INITED", "MAP_ATTEMPT_KILLED"]}
    members = {"jobid": "string", "attemptId": ["null", "string"], "uberized": "boolean"}
    fields = [{"name": name, "type": kind} for name, kind in members.items()]
    body = {"type": "record", "name": "B", "fields": fields}
    fields = [{"name": "type", "type": kinds}, {"name": "event", "type": body}]
    schema = json.dumps({"type": "record", "name": "E", "fields": fields})
    small = f"Avro-Binary\n{schema}\n\0\2j\0\1\2\0\2\2a\0"
    return [binary.read_bytes(), text.read_bytes(), small]


def hsperfdata(folder):
    for collector in ("Parallel", "G1"):
        options = [f"-XX:+Use{collector}GC", f"-XX:PerfDataSaveFile={folder / collector}"]
        subprocess.run(["java", *options, "-XX:ParallelGCThreads=2", "--version"], check=True)
        yield (folder / collector).read_bytes()


def identity(_):
    task = f"org.apache.hadoop.mapred.YarnChild\n127.0.0.1\n1\n{ATTEMPT}\n2"
    executor = "org.apache.spark.executor.YarnCoarseGrainedExecutorBackend\n--executor-id\n1"
    return [
        f"CONTAINER_ID={CONTAINER}\n\nbash\n{task}",
        f"\n{WORK_FOLDER}/launch_container.sh\nbash\n{executor}",
        "JOB=nightly\n\nmake",
    ]


def option_values(_):
    return ["127.0.0.1:9746", "[::1]:0", "90m", "2026-03-01", "2026-03-01T12:00:00.5+01:00", "4g"]


def procfs_stat(_):
    return [Path("/proc/self/stat").read_bytes()]


def properties(_):
    return ["#Spark\nspark.app.name=caf\\u00e9 \\: run 12\\\\\nspark.yarn.queue=a\n"]


def request_path(_):
    return ["/tasks/123", "/tree/1"]


def splits(_):
    host = b"\x01\x05node1"
    return [b"META-SPL\x01\x02" + host + b"\x07\x8c\x08\0\0\0" + host + b"\x70\x00"]


def task_log(_):
    return [
        f"INFO Processing split: file:/a:0+100\nINFO Task '{ATTEMPT}' done.\n",
        "INFO Processing split: Paths:/a:0+1,/b:5+2 Locations:node1:;\n",
        "FATAL Error running child : java.lang.OutOfMemoryError: Java heap space\n",
        'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space\n',
    ]
