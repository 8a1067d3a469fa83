import pytest
from hadoop.cluster import Cluster
from harness import Agent


@pytest.fixture(scope="session")
def cluster():
    """Allocates in steps of 64 MB, and enforces the physical limit but not the virtual one."""
    with Cluster() as running:
        yield running


@pytest.fixture(scope="session")
def agent(root, cluster, tmp_path_factory):
    """Sees every container on the machine: select records by job."""
    with Agent(tmp_path_factory.mktemp("agent") / "records.db", *cluster.agent_options) as running:
        yield running
