import html
import json
import os
import re
import shutil
import subprocess

import pytest
from harness import rows, taskmeter
from records import HOUR, MIB, SECOND, record, write_store

# Put around the page: notes each fault, and then what has been drawn.
BEFORE = """<script>
const faults = [];
addEventListener("error", (event) => faults.push(event.message), true);
addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
</script>"""
AFTER = """<script>
const all = (selector, read, within = document) => [...within.querySelectorAll(selector)].map(read);
const inked = (canvas) =>
  canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
document.querySelector("button")?.click();
addEventListener("load", () => { document.title = JSON.stringify({
  faults,
  text: document.querySelector("main").innerText,
  selected: getSelection().toString(),
  tables: all("tbody", (body) => all("tr", (row) => all("td", (td) => td.textContent, row), body)),
  links: all("a", (link) => document.querySelector(`${link.hash} h2`).textContent),
  inked: all("canvas", inked),
  charts: all("canvas", (canvas) => Object.fromEntries(Chart.getChart(canvas).data.datasets.map(
    ({ label, data }) => [label, data.map(({ x, y }) => [x, y])]))),
}); });
</script>"""
QUIET = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --window-size=1200,900""".split()


@pytest.fixture
def render(tmp_path):
    def opened(store, *options):
        page = taskmeter("report", "--store", store, "--format", "html", *options).stdout
        path = tmp_path / "report.html"
        path.write_text(page.replace("<main>", BEFORE + "<main>", 1) + AFTER)
        if not shutil.which("chromium"):
            pytest.skip("needs chromium")
        command = ["chromium", *QUIET, "--host-resolver-rules=MAP * ~NOTFOUND"]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        command += [f"--user-data-dir={tmp_path}/profile", "--dump-dom", path.as_uri()]
        dom = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=300
        ).stdout
        seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
        assert seen["faults"] == [] and all(seen["inked"])
        return seen

    return opened


def growing_map(split_mb, **fields):
    figures = {
        "input_bytes": split_mb * MIB,
        "peak_memory_bytes": (200 + split_mb) * MIB,
        "rule_mb": split_mb,
        "wall_ns": 100 * SECOND,
        "gc_time_ms": split_mb * 10,
    }
    return record(**figures | fields)


def test_a_jobs_charts_and_advice(tmp_path, render):
    tasks = [growing_map(split_mb) for split_mb in (100, 200, 300)]
    tasks += [
        growing_map(50, end_reason="killed", gc_time_ms=None),
        record(kind="reduce", input_bytes=None),
    ]
    store = write_store(tmp_path / "records.db", tasks)
    (tmp_path / "site.xml").write_text(
        "<configuration><property><name>yarn.scheduler.minimum-allocation-mb</name>"
        "<value>64</value></property><property><name>yarn.nodemanager.vmem-check-enabled</name>"
        "<value>false</value></property></configuration>"
    )
    choice = ["--job", tasks[0]["job_id"], "--conf", tmp_path / "site.xml"]
    page = render(store, *choice)

    memory, collection, reducers = page["charts"]
    assert sorted(memory["peak"]) == [[100, 300], [200, 400], [300, 500]]
    assert memory["did not finish"] == [[50, 250]]
    assert memory["configured"] == [[0, 1024], [300, 1024]]
    assert memory["rule"] == [[0, 0], [300, pytest.approx(300)]]
    assert sorted(collection["GC share: 2.0% in all"]) == [[100, 1], [200, 2], [300, 3]]
    for split_mb, advised_mb in memory["advised"][::12]:
        advice = rows("autoset", "--store", store, *choice, "--input-bytes", int(split_mb * MIB))
        assert advised_mb == advice[0]["request_mb"]
    assert reducers["peak"] == [[60, 256]] and "rule" not in reducers
    options = taskmeter("autoset", "--store", store, *choice, "--format", "hadoop").stdout
    assert "mapreduce.map.memory.mb" in page["selected"] and page["selected"].strip() in options


def test_the_ranking_shows_names_as_text(tmp_path, render):
    name = "</script><img src=x onerror=alert(1)><!-- é"
    tasks = [
        record(1, wall_ns=HOUR, granted_mb=None, user="bo"),
        record(2, wall_ns=4 * HOUR, job_name=name, job_key=name, user=name, queue=name, id=name),
    ]
    page = render(write_store(tmp_path / "records.db", tasks))
    jobs, users, queues = page["tables"]
    assert [(row[0], row[1], row[7]) for row in jobs] == [
        (tasks[1]["job_id"], name, "3.00"),
        (tasks[0]["job_id"], "word count", "0.75"),
    ]
    assert [row[0] for row in users + queues] == [name, "bo", name, "default"]
    assert page["links"] == [name, "word count"]
    assert re.search(r"3\.75\s+GB-hours wasted", page["text"])
    assert "The grant is an estimate for 1 task." in page["text"]


def test_no_match(tmp_path, render):
    page = render(write_store(tmp_path / "records.db", [record()]), "--job", "absent")
    assert "No records match." in page["text"]
