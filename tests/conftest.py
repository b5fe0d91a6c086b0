import signal
from pathlib import Path

import pytest

from harness import Monitor


def pytest_addoption(parser):
    default = Path(__file__).parent.parent / "build-dev"
    parser.addoption("--build-dir", type=Path, default=default)


def pytest_configure():
    # A script's background command starts with SIGINT ignored, which every job would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def build_dir(request):
    return request.config.getoption("--build-dir").resolve()


@pytest.fixture(scope="session")
def unsanitized(build_dir):
    """For tests that load our libraries into programs built without the sanitizers, or that fork
    while threads run."""
    if "GPU_MONITOR_SANITIZE:STRING=\n" not in (build_dir / "CMakeCache.txt").read_text():
        pytest.skip("the sanitizers cannot follow it")


@pytest.fixture
def monitor(build_dir, tmp_path, tmp_path_factory):
    """gpu_monitor in an empty folder, with one stand-in GPU."""
    logs = tmp_path_factory.mktemp("sanitizer")
    instance = Monitor(build_dir, tmp_path, logs, tmp_path_factory.mktemp("cues"))
    yield instance
    instance.kill_leftovers()
    # Our helper processes have no stderr, so the sanitizers write to files.
    lines = [line for log in logs.iterdir() for line in log.read_text().splitlines()]
    said = "\n".join(line for line in lines if "was not suspended" not in line)  # by any fork
    assert not said, said
