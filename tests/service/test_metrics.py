"""/metrics, judged by promtool and a real Prometheus."""

import json
import re
import subprocess
from urllib.parse import urlencode

import pytest
from bench.node import cpu_ns
from harness import PROJECT, Agent, wait_for
from service.tools import MIB, free_port, get, output, samples

PACKAGING = PROJECT / "packaging"


def of_user(agent, user):
    totals = {}
    for series, value in samples(agent).items():
        if f'user="{user}"' in series:
            name = series.partition("{")[0].removeprefix("taskmeter_")
            totals[name] = totals.get(name, 0) + value
    return totals


def lint(agent):
    output("promtool", "check", "metrics", input=get(agent.address, "/metrics")[1])


def test_totals_follow_a_task(agent, container):
    task = container("carol")
    task.hold(100)
    task.do("burn(0.3)")
    used = cpu_ns(task.worker) / 1e9
    live = of_user(agent, "carol")
    assert (live["tasks"], live["tasks_ended_total"]) == (1, 0)
    assert 100 * MIB < live["memory_bytes"] < 125 * MIB
    assert used - 0.005 < live["cpu_seconds_total"] < used + 0.05

    task.end()
    wait_for(lambda: of_user(agent, "carol")["tasks_ended_total"], "count of the end")
    (record,) = wait_for(lambda: agent.records("--user", "carol"), "record")
    ended = of_user(agent, "carol")
    assert (ended["tasks"], ended["memory_bytes"], ended["tasks_failed_total"]) == (0, 0, 1)
    assert ended["cpu_seconds_total"] == pytest.approx(record["cpu_ns"] / 1e9)
    assert ended["wall_seconds_total"] == pytest.approx(record["wall_ns"] / 1e9)


def test_a_new_agent_does_not_count_earlier_cpu_again(container, tmp_path):
    task = container("grace")
    task.do("burn(0.3)")
    with Agent(tmp_path / "r.db") as agent:
        task.do("burn(0.1)")
        assert 0.09 < of_user(agent, "grace")["cpu_seconds_total"] < 0.2


def test_a_scrape_reads_no_procfs(agent, container, tmp_path):
    container()
    samples(agent)
    trace = tmp_path / "trace"
    command = ["strace", "-y", "-o", trace, "-p", str(agent.process.pid)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as strace:
        strace.stderr.readline()
        samples(agent)
        strace.terminate()
    scrape = re.search(r"GET /metrics.*?HTTP/1.1 200", trace.read_text(), re.S)[0]
    assert "/proc" not in scrape


def test_task_series_are_capped_and_go_with_the_task(root, tmp_path):
    names = ['quote" back\\slash\nline', "same", "same", "é" * 500]
    options = "--track-env", "SERIES_TEST", "--task-series"

    def own_series(agent):
        return [s for s in samples(agent) if s.startswith("taskmeter_task_memory_bytes{")]

    with (
        Agent(tmp_path / "all.db", *options, "1000") as roomy,
        Agent(tmp_path / "two.db", *options, "2") as capped,
        Agent(tmp_path / "none.db", *options[:2]) as default,
    ):
        tasks = [subprocess.Popen(["/bin/sleep", "600"], env={"SERIES_TEST": n}) for n in names]
        labels = [f'pid="{task.pid}"' for task in tasks]
        try:
            wait_for(lambda: all(label in str(own_series(roomy)) for label in labels), "series")
            lint(roomy)
            assert len(own_series(capped)) == 2
            assert samples(capped)["taskmeter_tasks_without_series"] >= 2
            assert own_series(default) == []
        finally:
            for task in tasks:
                task.kill()
                task.wait()
        wait_for(lambda: not any(label in str(samples(roomy)) for label in labels), "removal")


def test_series_do_not_grow_over_10000_tasks(root, tmp_path):
    with Agent(tmp_path / "r.db", "--track-env", "GROWTH_TEST", "--task-series", "100") as agent:

        def series_after(first, last):
            loop = f"for n in $(seq {first} {last}); do GROWTH_TEST=task$n /bin/true; done"
            output("sh", "-c", loop)
            ended = 'taskmeter_tasks_ended_total{kind="command",user=""}'
            wait_for(lambda: samples(agent).get(ended) == last, f"{last} ended tasks")
            # Containers that run beside the test bring series, as does a change of sysctl.
            series = samples(agent).keys() - {"taskmeter_bpf_cpu_seconds_total"}
            return {s for s in series if "kind=" not in s or 'kind="command"' in s}

        assert series_after(1, 10) == series_after(11, 10_010)


def test_alert_rules():
    output("promtool", "check", "rules", PACKAGING / "alerts.yml")
    output("promtool", "test", "rules", PROJECT / "tests/service/alerts_test.yml")


def test_every_metric_is_documented(root, tmp_path):
    with Agent(tmp_path / "r.db", "--task-series", "1") as agent:
        served = set(re.findall(r"# TYPE (\S+)", get(agent.address, "/metrics")[1]))
    documented = set(re.findall(r"`(taskmeter_\w+)", (PROJECT / "docs/metrics.md").read_text()))
    assert served | {"taskmeter_bpf_cpu_seconds_total"} == documented
    assert set(re.findall(r"taskmeter_\w+", (PACKAGING / "alerts.yml").read_text())) <= served


@pytest.fixture
def prometheus(agent, tmp_path):
    """A function that gives the result of a query."""
    configuration = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(PACKAGING / "alerts.yml")],
        "scrape_configs": [
            {"job_name": "taskmeter", "static_configs": [{"targets": [agent.address]}]}
        ],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps(configuration))
    address = f"127.0.0.1:{free_port()}"
    command = ["prometheus", f"--config.file={tmp_path}/prometheus.yml", "--log.level=error"]
    command += [f"--storage.tsdb.path={tmp_path}/data", f"--web.listen-address={address}"]

    def query(expression):
        try:
            status, text = get(address, "/api/v1/query?" + urlencode({"query": expression}))
        except ConnectionError:
            return []
        assert status in (200, 503), text
        return json.loads(text)["data"]["result"] if status == 200 else []

    with subprocess.Popen(command) as server:
        yield query
        server.kill()


def test_prometheus_scrapes_and_every_panel_has_data(agent, container, prometheus):
    container("dave"), container("dave")
    lint(agent)
    wait_for(lambda: prometheus('sum(taskmeter_tasks{user="dave"}) == 2'), "scrape")
    assert prometheus('up{job="taskmeter"}')[0]["value"][1] == "1"

    dashboard = (PACKAGING / "dashboard.json").read_text()
    dashboard = re.sub(
        r"\$(instance|user)", ".*", re.sub(r"\$__(rate_interval|range)", "1m", dashboard)
    )
    for panel in json.loads(dashboard)["panels"]:
        for target in panel["targets"]:
            wait_for(lambda e=target["expr"]: prometheus(e), f"data for {panel['title']}")
