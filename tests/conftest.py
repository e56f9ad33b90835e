import fcntl
import gc
import os

import pytest
from hypothesis import settings

import seatrial
from seatrial.sim.process import SimulatorProcess
from tests.support import KEY

settings.register_profile("seeded", derandomize=True, max_examples=120, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Collecting garbage among thousands of imported modules would take a tenth of the time."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test reads the user's profiles, writes among their runs, or knocks on a port that is not its own."""
    monkeypatch.setenv("SEATRIAL_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("SEATRIAL_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("SEATRIAL_PORTS", "")
    monkeypatch.setenv("TEST_KEY", KEY)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def simulator():
    with SimulatorProcess() as process:
        yield process.url


@pytest.fixture(scope="session")
def full_run(tmp_path_factory):
    """Shared, also between pytest's workers: a test that changes it must copy it first."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "full"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "bundle").exists():
            with SimulatorProcess("--slots", "4") as process:
                seatrial.run(process.url, suite="full", out=folder / "bundle")
    return seatrial.load(folder / "bundle")
