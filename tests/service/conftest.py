import shutil

import pytest
from harness import Agent
from service.tools import Container


@pytest.fixture(scope="module")
def agent(root, tmp_path_factory):
    with Agent(tmp_path_factory.mktemp("agent") / "records.db") as running:
        yield running


@pytest.fixture
def container(root):
    """Starts containers, and ends them after the test."""
    started = []

    def start(*arguments, **options):
        started.append(Container(*arguments, **options))
        return started[-1]

    yield start
    for each in started:
        each.end()
        shutil.rmtree(each.folder)
