"""Made-up records, for tests of the commands that read them."""

import itertools
import json
import random
import subprocess
from datetime import datetime, timedelta

from harness import BUILD

MIB = 2**20
GIB = 2**30
SECOND = 10**9
HOUR = 3600 * SECOND

_serials = itertools.count(1)


def record(job=1, **fields):
    """A map attempt of job number `job`. Each has a new key, and starts after the one before."""
    serial = next(_serials)
    job_suffix = f"1700000000000_{job:04}"
    attempt = f"attempt_{job_suffix}_{'r' if fields.get('kind') == 'reduce' else 'm'}_{serial:06}_0"
    start = datetime(2026, 3, 1) + timedelta(seconds=serial)
    return {
        "id": attempt,
        "kind": "map",
        "application_id": f"application_{job_suffix}",
        "job_id": f"job_{job_suffix}",
        "attempt_id": attempt,
        "container_id": f"container_{job_suffix}_01_{serial:06}",
        "host": "node1",
        "boot_id": "5d1c0a52-7f0e-4c57-9d0b-3a6f1e2b8c44",
        "root_pid": 1000 + serial,
        "root_start_ns": serial * SECOND,
        "uid": 1000,
        "start_time": f"{start.isoformat()}.000000000Z",
        "wall_ns": 60 * SECOND,
        "user": "etl",
        "queue": "default",
        "job_name": "word count",
        "job_key": "word count",
        "cpu_ns": 30 * SECOND,
        "peak_rss_bytes": fields.get("peak_memory_bytes", 256 * MIB),
        "peak_memory_bytes": 256 * MIB,
        "exit_code": 0,
        "oom_killed": False,
        "partial": False,
        "lost_events": 0,
        "input_bytes": 128 * MIB,
        "configured_mb": 1024,
        "granted_mb": 1024,
    } | fields


def mixed_records(count, seed, **fields):
    """Records of a dozen jobs over three days. Some are over their grant, or lack a figure."""
    chance = random.Random(seed)

    def now_and_then_unknown(value):
        return None if chance.random() < 0.1 else value

    def one(job):
        day = f"2026-03-0{chance.randint(1, 3)}"
        varied = {
            "user": [None, "ana", "bo", "cy"][job % 4],
            "queue": ["default", "etl", "ad hoc"][job % 3],
            "job_key": f"step {job % 5}",
            "start_time": f"{day}T12:00:00.{chance.randrange(SECOND):09}Z",
            "wall_ns": now_and_then_unknown(chance.randrange(HOUR)),
            "cpu_ns": now_and_then_unknown(chance.randrange(HOUR)),
            "peak_memory_bytes": now_and_then_unknown(chance.randrange(2 * GIB)),
            "granted_mb": now_and_then_unknown(chance.choice([1024, 2048, 4096])),
            "estimated_grant_mb": chance.choice([None, 2048]),
            "configured_mb": now_and_then_unknown(1500),
        }
        return record(job, **varied | fields)

    return [one(chance.randint(1, 12)) for _ in range(count)]


def json_lines(records):
    return "".join(json.dumps(each) + "\n" for each in records)


def write_export(path, records):
    """Writes a file that --store takes. In a folder, its name must end in .jsonl."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json_lines(records))
    return path


def write_store(path, records):
    """Adds records to a store as the agent does. Needs `make build/tests/cli/fill_store`."""
    command = [BUILD / "tests/cli/fill_store", path]
    subprocess.run(command, input=json_lines(records), text=True, check=True)
    return path
