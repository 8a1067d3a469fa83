import json
import subprocess

from bench.programs import open_files
from harness import Agent

BPF_F_NO_PREALLOC = 1
WARNED_OF = {"kprobe", "tracepoint", "perf_event", "raw_tracepoint", "raw_tracepoint_writable"}


def shown(kind, number):
    command = ["/usr/sbin/bpftool", "--json", kind, "show", "id", str(number)]
    return json.loads(subprocess.check_output(command))


def test_no_program_sets_off_the_warning_of_kernels_before_6_1(root, tmp_path):
    """The rule is that of their check_map_prog_compatibility()."""
    with Agent(tmp_path / "records.db") as agent:
        numbers = {file["prog_id"] for file in open_files(agent.process.pid) if "prog_id" in file}
        allocating_types = {
            program["type"]
            for program in (shown("prog", number) for number in numbers)
            for table in (shown("map", number) for number in program.get("map_ids", []))
            if "hash" in table["type"] and table["flags"] & BPF_F_NO_PREALLOC
        }
    assert allocating_types
    assert not allocating_types & WARNED_OF
