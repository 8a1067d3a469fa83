"""Real jobs, with the process-tree plug-in in the NodeManager and in the tasks."""

import signal

import pytest
from hadoop.cluster import Cluster
from harness import BUILD, Agent, rows, wait_for
from service.tools import MIB, PLUGIN_TREE, free_port, samples

FROM_AGENT = "Reading process trees from the taskmeter agent"
FROM_PROCFS = "Reading procfs until the taskmeter agent"
LIMIT_MB = 512


@pytest.fixture(scope="module")
def plugged(root):
    settings = {
        "yarn.nodemanager.container-monitor.process-tree.class": PLUGIN_TREE,
        "mapreduce.job.process-tree.class": PLUGIN_TREE,
        "taskmeter.agent.address": f"127.0.0.1:{free_port()}",
        "mapreduce.map.memory.mb": LIMIT_MB,
    }
    with Cluster(settings, extra_classpath=[BUILD / "taskmeter.jar"]) as cluster:
        yield cluster


@pytest.fixture
def own_agent(plugged, tmp_path):
    address = plugged.settings["taskmeter.agent.address"]
    with Agent(tmp_path / "records.db", *plugged.agent_options, listen=address) as agent:
        yield agent


def test_a_container_over_its_limit_is_killed_and_its_neighbour_succeeds(plugged, own_agent):
    grow = plugged.new_path("grow")
    hog = f"""
import mmap, os, time
def hold(size):
    return mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
jvm = open(f"/proc/{{os.getppid()}}/statm").read().split()
held = hold({LIMIT_MB * MIB * 92 // 100} - int(jvm[1]) * mmap.PAGESIZE)
while not os.path.exists("{grow}"):
    time.sleep(0.05)
more = hold({100 * MIB})
time.sleep(600)
"""
    script = plugged.new_path("hog")
    script.write_text(hog)
    settings = {
        "work.attempts": "m_000001",
        "work.command": f"exec /usr/bin/python3 -S {script}",
        "mapreduce.map.failures.maxpercent": 50,
    }
    job = plugged.submit("Work", plugged.inputs(2000, 1000), settings)

    def near_limit():
        live = rows("top", "--agent", own_agent.address, "--filter", job.id, "--interval", "0.2")
        return [task for task in live if (task["grant_percent"] or 0) >= 90]

    (task,) = wait_for(near_limit, "task near its limit", 600)
    assert (task["kind"], task["granted_mb"]) == ("map", LIMIT_MB) and task["gc_time_ms"] >= 0
    labels = f'{{kind="map",user="{task["user"]}"}}'
    assert samples(own_agent)[f"taskmeter_tasks_near_limit{labels}"] >= 1
    grow.touch()

    fine, killed = job.wait().attempts
    assert job.succeeded and fine.status == "SUCCEEDED", job.diagnostics
    assert "beyond the 'PHYSICAL' memory limit" in killed.diagnostics
    assert "Dump of the process-tree" in killed.diagnostics and "YarnChild" in killed.diagnostics
    assert FROM_AGENT in plugged.log.read_text() and FROM_PROCFS not in plugged.log.read_text()

    syslog = plugged.log_dir / job.application_id / fine.container_id / "syslog"
    assert FROM_AGENT in syslog.read_text()
    record = job.records(own_agent)[fine.attempt_id]
    assert 0 < fine.counters["CPU_MILLISECONDS"] < record["cpu_ns"] / 1e6
    assert 0.7 < fine.counters["PHYSICAL_MEMORY_BYTES"] / record["peak_rss_bytes"] <= 1
    assert samples(own_agent)[f"taskmeter_tasks_out_of_memory_total{labels}"] >= 1
    assert samples(own_agent)[f"taskmeter_wasted_byte_seconds_total{labels}"] >= (
        0.999 * (LIMIT_MB * MIB - record["peak_memory_bytes"]) * record["wall_ns"] / 1e9
    )


def test_losing_the_agent_mid_job_harms_nothing(plugged, own_agent):
    job = plugged.submit("Work", plugged.inputs(1000), {"work.cpu-ms": 300}, gate=True)
    job.at_gate(1)

    def uses_agent():
        log = plugged.log.read_text()
        return log.rfind(FROM_AGENT) > log.rfind(FROM_PROCFS)

    wait_for(uses_agent, "use of the agent")
    own_agent.stop(signal.SIGKILL)
    wait_for(lambda: not uses_agent(), "fall back to procfs")
    (attempt,) = job.wait().attempts
    assert job.succeeded, job.diagnostics
    assert attempt.counters["CPU_MILLISECONDS"] >= 300
    assert 50 * MIB < attempt.counters["PHYSICAL_MEMORY_BYTES"] < LIMIT_MB * MIB
