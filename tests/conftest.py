"""Fixtures for all end-to-end tests. harness.py has what they hand out."""

import signal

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
