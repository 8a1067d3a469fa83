"""Runs one job in turns under each collector on the embedded cluster, then `taskmeter compare`."""

import sys
import tempfile
from pathlib import Path

from hadoop.cluster import Cluster
from harness import Agent, taskmeter, wait_for

MAPS = 4
SETTINGS = {"mapreduce.map.memory.mb": 1024, "mapreduce.job.running.map.limit": 2}


def wait_for_master(job, agent):
    def stored():
        return "app-master" in (record["kind"] for record in job.records(agent).values())

    wait_for(stored, "application master's record")


def main(runs):
    with (
        tempfile.TemporaryDirectory(prefix="taskmeter-collectors-") as folder,
        Cluster(quick_start=False) as cluster,
        Agent(Path(folder) / "records.db", *cluster.agent_options) as agent,
    ):
        inputs = cluster.inputs(*[1 << 20] * MAPS)
        for collector in ["Parallel", "Serial"] * runs:
            own = {
                "taskmeter.job-key": collector.lower(),
                "mapreduce.map.java.opts": f"-Xmx820m -XX:+Use{collector}GC",
            }
            job = cluster.run("Churn", inputs, SETTINGS | own)
            assert job.succeeded, job.diagnostics
            wait_for_master(job, agent)
        print(taskmeter("compare", "parallel", "serial", "--store", agent.store).stdout, end="")


if __name__ == "__main__":
    main(int(sys.argv[1]))
