"""32-bit programs have stacks and names as 64-bit ones do."""

import itertools
from pathlib import Path

import pytest

from harness import need_access, wait_until
from stack_reader import ALL_TIME_SAMPLED, DENSE, assert_shares, through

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
def test_samples_have_whole_stacks_through_libc_the_vdso_and_a_handler(tickscope, build, access):
    need_access(access)
    program = build("libc_work.c", "-m32", *ALL_TIME_SAMPLED)
    capture = tickscope.record(*DENSE, "--access", access, "--", program)
    stacks = assert_shares(capture, points=10)
    for stack in through(stacks, "read_clocks"):
        assert not stack.complete or {"handler", "raise", "main"} <= set(stack.names)
    assert any(stack.frames[0]["module"] == "[vdso]" for stack in stacks)
    assert capture.query("SELECT * FROM modules WHERE module = '[jit]'") == []


@pytest.mark.parametrize("access", ["bpf", "none"])
def test_a_wait_has_its_stack(tickscope, build, access):
    need_access(access)
    plugin = build("loads_without_file.c", "-m32", "-DPLUGIN", "-shared", "-fPIC")
    title = tickscope.spawn(build("loads_without_file.c", "-m32"), plugin, "memfd")
    title.stdout.readline()
    wait_until(lambda: ") S " in Path(f"/proc/{title.pid}/stat").read_text(), "it to wait")
    capture = tickscope.record("--access", access, "--pid", title.pid, "--duration", "500ms")
    assert "read" in capture.column(
        "SELECT system_call FROM thread_states JOIN stack_frames USING (stack_id) "
        "WHERE function = 'main'")


def test_no_function_is_called_the_hottest_when_most_samples_have_no_stack(tickscope, build):
    need_access("bpf")
    capture = tickscope.record("--", "sh", "-c", f"{build('waits_and_spins.c', '-m64')}; :")
    findings = [row["text"] for row in capture.report("findings", "--process", "all")]
    assert [text for text in findings if text.startswith("The hottest function is not known")]
