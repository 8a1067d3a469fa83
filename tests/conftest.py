import os
import signal

import pytest

# A shell's background jobs and nohup ignore these, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skip is a failure, unless the test only lacks the optional sample files."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") and "samples" not in item.fixturenames:
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"


@pytest.fixture
def samples(request):
    folder = request.config.rootpath.parent / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session")
def root():
    if os.geteuid() != 0:
        pytest.skip("needs root: run `sudo make test`")
