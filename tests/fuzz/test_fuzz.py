"""Runs each target briefly. An input that breaks one is saved beside it in build/."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from fuzz import seeds
from harness import BUILD

TARGETS = sorted(path.stem for path in Path(__file__).parent.glob("fuzz_*.c"))


@pytest.mark.parametrize("target", TARGETS)
def test_target(target, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    inputs = list(getattr(seeds, target.removeprefix("fuzz_"))(tmp_path))
    for index, seed in enumerate(inputs):
        (corpus / str(index)).write_bytes(seed.encode() if isinstance(seed, str) else seed)

    program = BUILD / "fuzz/tests/fuzz" / target
    seconds = int(os.environ["FUZZ_SECONDS"])
    limits = [f"-max_total_time={seconds}", f"-runs={seconds * 20_000}"]
    limits += ["-timeout=30", "-malloc_limit_mb=64"]
    result = subprocess.run(
        [program, "-seed=1", *limits, f"-artifact_prefix={program}-", corpus],
        env=os.environ | {"G_SLICE": "always-malloc", "G_DEBUG": "fatal-warnings"},
        capture_output=True,
        errors="replace",
    )
    assert result.returncode == 0, result.stderr[-5000:]
    assert int(re.search(r"Done (\d+) runs", result.stderr)[1]) >= len(inputs)
