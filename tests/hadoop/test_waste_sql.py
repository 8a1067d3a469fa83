import json
import os
import subprocess

import pytest
from hadoop.cluster import QUICK_START
from harness import BUILD, PROJECT, rows, taskmeter
from records import mixed_records, write_store


def run_on_spark(script, exports, scratch):
    jars = (BUILD / "spark.classpath").read_text().strip()
    command = ["java", *QUICK_START.split(), "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED"]
    command += ["-Dspark.ui.enabled=false", "-Dspark.sql.shuffle.partitions=2"]
    command += ["-cp", f"{jars}:{BUILD}/tests/spark/run-script.jar", "RunScript", script]
    result = subprocess.run(
        command,
        env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", "TASKMETER_EXPORTS": str(exports)},
        cwd=scratch,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines() if line.startswith("[")]


def test_spark_totals_equal_the_reports(tmp_path):
    stores, exports = tmp_path / "stores", tmp_path / "exports"
    for node in range(3):
        final = mixed_records(300, seed=node, host=f"node{node}")
        early = [each | {"partial": True, "peak_memory_bytes": 1} for each in final[:40]]
        for version in (early, final):
            store = write_store(stores / f"{node}.db", version)
            taskmeter("export", "--store", store, exports)

    results = run_on_spark(PROJECT / "packaging/waste.sql", exports, tmp_path)
    for by, sparks in zip(("job", "user"), results, strict=True):
        ours = rows("report", "--store", stores, "--by", by)
        assert sum(total["tasks"] for total in sparks) == 900
        for spark, our in zip(sparks, ours, strict=True):
            assert spark.get(by) == our[by] and "wasted_gb_hours" in spark
            assert spark == pytest.approx({name: our[name] for name in spark}, rel=1e-12)
