"""Commands and routes read their options alike."""

import pytest
from viewer_client import Viewer

SPELLINGS = {"1": True, "true": True, "0": False, "false": False}


@pytest.fixture(scope="module")
def program(build):
    return build("named_functions.cpp")


def has_templates(text):
    return "<int>" in text


def test_a_flag_of_a_command_is_read_as_a_boolean(tickscope, program):
    assert has_templates(tickscope.run("functions", program).stdout)
    for value, hides in SPELLINGS.items():
        listed = tickscope.run("functions", program, f"--hide-templates={value}").stdout
        assert has_templates(listed) != hides


def test_a_flag_of_a_route_is_read_as_a_boolean(tickscope, program):
    viewer = Viewer(tickscope, "--no-browser")
    path = f"api/functions?program={program}&hide-templates="
    for value, hides in SPELLINGS.items():
        assert has_templates(str(viewer.table(path + value)["rows"])) != hides
    answer = viewer.ask(path + "maybe")
    assert answer.status == 400 and "--hide-templates" in answer.text


@pytest.mark.parametrize("options, words", [
    (["--gpu=maybe"], '--gpu: "maybe"'),
    (["--sample-rate", "10001"], "from 0 to 10000"),
    (["--event-memory", "0"], "from 1 to 1024"),
    (["--access", "all"], "none, perf, bpf"),
    (["--duration", ""], "cannot be empty"),
    (["--dur", "1s"], "no option --dur"),
    (["--module", "libc*"], "add --track"),
    (["--pmc", "cycles"], "is for summary or callgraph captures"),
])
def test_record_refuses_a_bad_value_before_the_launch(tickscope, options, words):
    run = tickscope.record(*options, "--", "echo", "ran", status=125).run
    assert words in run.stderr and run.stderr.count("\n") == 1 and not run.stdout


def test_an_option_without_its_value_is_refused(tickscope):
    assert "--from needs a value" in tickscope.run("report", "x.tks", "--from", status=2).stderr
