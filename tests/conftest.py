import os
import signal

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("LOGITEXT_TEST_EXAMPLES", 150)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

if "PYTEST_XDIST_WORKER" in os.environ:  # The other cores have workers of their own.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def private_environment(tmp_path_factory):
    """No test, and no fixture of any scope, sees the developer's own store, model or keys."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("LOGITEXT_MODEL", "LOGITEXT_API_KEY", "OPENAI_")):
                patch.delenv(name)
        patch.setenv("LOGITEXT_CACHE", str(tmp_path_factory.mktemp("store")))
        yield


@pytest.fixture(autouse=True)
def empty_store(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("LOGITEXT_CACHE", str(tmp_path_factory.mktemp("store")))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


def pytest_sessionstart():
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
