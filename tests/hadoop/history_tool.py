"""Runs java/HistoryTool.java."""

import subprocess

from hadoop.cluster import HADOOP_JAR, TEST_JAR


def history_tool(*arguments, java_options=("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")):
    classpath = f"{HADOOP_JAR}:{TEST_JAR}"
    main = "org.apache.hadoop.mapreduce.jobhistory.HistoryTool"
    command = ["java", *java_options, "-cp", classpath, main, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout
