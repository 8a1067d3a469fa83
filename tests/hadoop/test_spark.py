import re
import subprocess

from hadoop.cluster import QUICK_START
from harness import BUILD, wait_for


def submit_squares(cluster, executors):
    jars = cluster.new_path("spark-jars")
    jars.mkdir()
    for index, jar in enumerate((BUILD / "spark.classpath").read_text().strip().split(":")):
        (jars / f"{index}.jar").symlink_to(jar)
    options = f"{QUICK_START} -XX:+UseSerialGC"
    settings = {
        "app.name": "squares 2031-05-17",
        "yarn.queue": "other",
        "yarn.jars": f"local:{jars}/*",
        "yarn.stagingDir": cluster.new_path("spark-staging"),
        "yarn.populateHadoopClasspath": "false",
        "yarn.report.interval": "200ms",
        "yarn.maxAppAttempts": 1,
        "yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
        "executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
        "ui.enabled": "false",
        "executor.instances": executors,
        "scheduler.minRegisteredResourcesRatio": 1,
        "scheduler.maxRegisteredResourcesWaitingTime": "600s",
        "executor.memory": "512m",
        "driver.memory": "640m",
        "executor.extraJavaOptions": options,
        "driver.extraJavaOptions": options,
    }
    command = ["java", *options.split(), "-cp", f"{jars}/*:{cluster.conf_dir}"]
    command += ["org.apache.spark.deploy.SparkSubmit", "--master", "yarn"]
    command += ["--deploy-mode", "cluster", "--class", "Squares"]
    command += [f"--conf=spark.{key}={value}" for key, value in settings.items()]
    result = subprocess.run(
        [*command, f"local:{BUILD}/tests/spark/squares.jar"],
        env={**cluster.environment, "HADOOP_CONF_DIR": str(cluster.conf_dir)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    return re.search(r"Submitted application (\w+)", result.stderr)[1]


def test_a_record_for_each_executor(cluster, agent):
    application = submit_squares(cluster, executors=2)
    driver_log = min((cluster.log_dir / application).glob("*/stderr"))
    executors = re.findall(r"Launching container (\w+) on host", driver_log.read_text())
    assert len(executors) == 2

    def stored():
        records = agent.records("--job", application)
        return len(records) >= 3 and records

    records = wait_for(stored, "Spark's records")
    # Spark adds 384 MB to each heap.
    assert sorted((r["id"], r["kind"], r["granted_mb"]) for r in records) == [
        (driver_log.parent.name, "spark-driver", 640 + 384),
        *((container, "spark-executor", 512 + 384) for container in sorted(executors)),
    ]
    for record in records:
        assert (record["user"], record["job_id"], record["partial"]) == ("root", None, False)
        assert (record["job_name"], record["queue"]) == ("squares 2031-05-17", "other")
        assert 100 << 20 < record["peak_memory_bytes"] < record["granted_mb"] << 20
