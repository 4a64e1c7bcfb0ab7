"""How much of a fiber's or a signal handler's small stack a hooked call takes."""

import pytest

from hook_tools import plain_output

HOOKED = ("--exclude", "plain*", "--exclude", "main")
CAPTURES = {"summary": ("--type", "summary", *HOOKED),
            "track": ("--track", "leaf", "--track", "pauses"),
            "callgraph": ("--function", "pauses", *HOOKED)}


@pytest.mark.parametrize("kind", CAPTURES)
def test_a_hooked_call_takes_less_than_a_kilobyte(tickscope, build, kind):
    program = build("hook_small_stack.c", "-Wl,-z,now")
    capture = tickscope.record(*CAPTURES[kind], "--access", "none", "--", program)
    assert 0 < int(capture.run.stdout) - int(plain_output(program)) < 1024
