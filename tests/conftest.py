"""Fixtures for all end-to-end tests. harness.py has what they hand out."""

import shutil
import signal
import tempfile
from pathlib import Path

import pytest

import harness

# A script's background job starts with these ignored, and every title would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture
def tickscope(tmp_path):
    """The installed product, run in a scratch folder."""
    tool = harness.Tickscope(tmp_path)
    yield tool
    tool.end_children()


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("name.c", *flags) compiles tests/programs/*/name.c once and returns the program."""
    return harness.Builder(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def event_cases(build):
    return build("event_cases.c", runtime=True)


@pytest.fixture
def public_title(event_cases):
    """The command of a title that any user can run."""
    harness.need_root("to act as another user")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        shutil.copy(event_cases, folder)
        shutil.copy(harness.PREFIX / "lib/libtickscope.so.1", folder)
        yield ("env", f"LD_LIBRARY_PATH={folder}", f"{folder}/{event_cases.name}", "obey")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(harness.ROOT / "tests/real"):
            item.add_marker(pytest.mark.heavy)
