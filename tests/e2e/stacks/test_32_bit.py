"""What a capture has of a 32-bit program is true, and it says what it lacks."""

import itertools
from pathlib import Path

import pytest

from harness import need_access

pytestmark = pytest.mark.skipif(not Path("/usr/lib32/crt1.o").exists(), reason="needs gcc-multilib")


@pytest.mark.parametrize("width", ["-m32", "-m64"])
def test_a_wait_names_its_system_call(tickscope, build, width):
    need_access("bpf")
    capture = tickscope.record("--", build("waits_and_spins.c", width))
    calls = capture.column("SELECT system_call FROM thread_states WHERE state = 'waiting' AND "
                           "reason NOT IN ('disk', 'kernel') ORDER BY start")
    assert [call for call, _ in itertools.groupby(calls)][-4:] == [
        "read", "recvfrom", "poll", "clock_nanosleep"]


@pytest.mark.parametrize("access", ["bpf", "perf"])
def test_a_sample_names_its_function(tickscope, build, access):
    need_access(access)
    capture = tickscope.record("--access", access, "--", build("waits_and_spins.c", "-m32"))
    hottest = capture.report("functions")[0]
    assert hottest["function"] == "hot" and hottest["exclusive_percent"] > 60
    assert "32-bit" in capture.run.stderr
    assert capture.query("SELECT * FROM modules WHERE module = '[jit]'") == []


def test_no_function_is_called_the_hottest_when_most_samples_have_no_stack(tickscope, build):
    need_access("bpf")
    capture = tickscope.record("--", "sh", "-c", f"{build('waits_and_spins.c', '-m64')}; :")
    findings = [row["text"] for row in capture.report("findings", "--process", "all")]
    assert [text for text in findings if text.startswith("The hottest function is not known")]
