"""Borrows a running tool's BPF programs, to attach and detach them in milliseconds.

An open program keeps its maps, so it goes on working after its loader has ended.
"""

import ctypes
import os
import struct
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

libbpf = ctypes.CDLL("libbpf.so.1")
BPF_PROG_TYPE_RAW_TRACEPOINT = 17
BPF_STATS_RUN_TIME = 0
RETURN_ZERO = struct.pack("B7xB7x", 0xB7, 0x95)


def checked(result):
    if result < 0:
        raise OSError(-result, os.strerror(-result))
    return result


def properties(path):
    """The `name: value` lines of a file of procfs."""
    lines = (line.partition(":") for line in Path(path).read_text().splitlines())
    return {name: value.strip() for name, _, value in lines}


def open_files(pid):
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            yield properties(path)


def tracepoint_links(pid):
    return [file for file in open_files(pid) if "tp_name" in file]


def is_raw(program):
    kind = properties(f"/proc/self/fdinfo/{program}")["prog_type"]
    return int(kind) == BPF_PROG_TYPE_RAW_TRACEPOINT


class Programs:
    """Tracepoint programs, as pairs of a tracepoint's name and a descriptor."""

    def __init__(self, hooks):
        assert hooks, "found no tracepoint programs"
        self.hooks = hooks
        # A tp_btf program knows its tracepoint.
        self.names_to_give = {fd: name.encode() if is_raw(fd) else None for name, fd in hooks}

    @classmethod
    def of(cls, pid):
        """The programs that a process has attached."""
        hooks = [
            (link["tp_name"], checked(libbpf.bpf_prog_get_fd_by_id(int(link["prog_id"]))))
            for link in tracepoint_links(pid)
        ]
        return closing(cls(hooks))

    def floor(self):
        """An empty program on each of the same tracepoints."""

        def load_empty():
            kind, length = BPF_PROG_TYPE_RAW_TRACEPOINT, ctypes.c_size_t(2)
            return checked(libbpf.bpf_prog_load(kind, b"floor", b"GPL", RETURN_ZERO, length, None))

        return closing(Programs([(name, load_empty()) for name, _ in self.hooks]))

    @contextmanager
    def attached(self):
        with ExitStack() as links:
            for program, name in self.names_to_give.items():
                link = libbpf.bpf_raw_tracepoint_open(name, program)
                links.callback(os.close, checked(link))
            yield

    def total(self, statistic):
        """`run_time_ns` or `run_cnt`. They grow only while run time is counted."""
        return sum(int(properties(f"/proc/self/fdinfo/{fd}")[statistic]) for _, fd in self.hooks)

    def close(self):
        for _, program in self.hooks:
            os.close(program)


@contextmanager
def run_time_counted():
    """Makes the kernel read the clock around every BPF program on the host."""
    switch = checked(libbpf.bpf_enable_stats(BPF_STATS_RUN_TIME))
    try:
        yield
    finally:
        os.close(switch)


def links_on_host():
    link_id, count = ctypes.c_uint32(0), 0
    while libbpf.bpf_link_get_next_id(link_id, ctypes.byref(link_id)) == 0:
        count += 1
    return count
