import hashlib
import signal
from pathlib import Path

from harness import Agent, taskmeter


def test_pins_of_another_layout_are_refused_and_can_be_detached(root, tmp_path):
    agent = Agent(tmp_path / "records.db").start()
    agent.stop(signal.SIGKILL)
    digest = hashlib.sha256(bytes(agent.store.resolve())).hexdigest()
    folder = Path("/sys/fs/bpf/taskmeter") / digest[:16]
    try:
        (pins,) = folder.iterdir()
        pins.rename(folder / "layout-0")
        refusal = taskmeter("agent", "--store", agent.store, status=2, timeout=60).stderr
        assert "layout-0" in refusal and "--detach" in refusal
        assert list((folder / "layout-0").iterdir())
    finally:
        taskmeter("agent", "--store", agent.store, "--detach")
    assert not folder.exists()
