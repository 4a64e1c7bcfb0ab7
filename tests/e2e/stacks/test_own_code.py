"""The code that the recorder runs in a title draws no warning about the title."""

import pytest

from harness import need_access

KINDS = {"memory": ["--memory"], "track": ["--track", "churn"], "summary": ["--type", "summary"]}
OFTEN = ("--sample-rate", 10000)


@pytest.fixture
def title(build):
    need_access("bpf")
    return build("plain_or_generated.c")


def check_quiet(capture):
    assert capture.value("SELECT count(*) FROM samples") > 0
    assert capture.query("SELECT * FROM modules WHERE module = '[jit]'") == []
    assert [row for row in capture.report("warnings")
            if row["kind"] == "cut stacks" or "outer callers" in row["text"]] == []


@pytest.mark.parametrize("kind", KINDS)
def test_by_launch(tickscope, title, kind):
    check_quiet(tickscope.record(*KINDS[kind], *OFTEN, "--", title))


@pytest.mark.parametrize("kind", KINDS)
def test_by_attach(tickscope, title, kind):
    process = tickscope.spawn(title, "stay")
    process.stdout.readline()
    check_quiet(tickscope.record(*KINDS[kind], *OFTEN, "--duration", "100ms", "--pid", process.pid))


def test_the_titles_generated_code_still_draws_advice(tickscope, title):
    capture = tickscope.record("--memory", "--", title, "generated")
    assert [row for row in capture.report("warnings") if "/tmp/perf-" in row["text"]]
