"""Titles that do what hooks could easily spoil, and what their captures still show."""

import signal
import subprocess

import pytest

import harness
from hook_tools import calls_of, changed_files, tell

SUMMARY = ("--type", "summary", "--access", "none")
BRIEFLY = (*SUMMARY, "--duration", "1ms", "--pid")


@pytest.fixture
def obeys(build):
    return build("hook_obeys.c")


@pytest.fixture
def title(tickscope, obeys):
    process = tickscope.spawn(obeys)
    tell(process, "work 1")
    return process


def test_a_title_with_a_seccomp_filter_is_left_alone(tickscope, title):
    assert tell(title, "sandbox kill") == "0\n"
    refused = tickscope.record(*BRIEFLY, title.pid, status=125)
    assert "--despite-seccomp" in refused.run.stderr and not refused.path.exists()
    assert tell(title, "work 0") == "0\n"


def test_a_mild_filter_is_hooked_on_request(tickscope, title):
    assert tell(title, "sandbox mild") == "0\n"
    recorder, capture = tickscope.start_recording(*SUMMARY, "--despite-seccomp", "--pid", title.pid)
    tell(title, "work 4")
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(harness.PATIENCE_S) == 0 and calls_of(capture)["branch"] == 4


def test_an_attach_keeps_the_loaders_last_error(tickscope, title):
    tell(title, "fail /no/such/library")
    tickscope.record(*BRIEFLY, title.pid)
    assert tell(title, "fail").startswith("/no/such/library: cannot open")


def test_a_title_that_is_built_with_thread_sanitizer_runs(tickscope, build):
    program = build("hook_obeys.c", "-fsanitize=thread")
    fixed_layout = ("setarch", "--addr-no-randomize")  # the sanitizer fails on some random ones
    if subprocess.run([*fixed_layout, program], input=b"").returncode:
        pytest.skip("ThreadSanitizer does not run on this machine")
    capture = tickscope.record(*SUMMARY, "--", program, "work 0", input="", prefix=fixed_layout)
    assert capture.run.stdout == "0\n"


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_plugin_that_is_copied_over_keeps_its_names(tickscope, build, obeys, build_id):
    commands = []
    for name, flags in (("first_start", ("-Wl,-z,max-page-size=0x40000",)), ("second_start", ())):
        plugin = build("hook_plugin.c", "-shared", "-fPIC", f"-Wl,--build-id={build_id}",
                       f"-Dplugin_start={name}", *flags)
        commands += [f"run cp {plugin} hot.so", "plugin ./hot.so"]
    calls = calls_of(tickscope.record(*SUMMARY, "--", obeys, *commands * 2, input=""))
    assert (calls["first_start"], calls["second_start"], calls["plugin_work"]) == (2, 2, 12)


def test_a_second_attach_finds_the_calls_that_began_under_the_first(tickscope, title):
    recorder, _ = tickscope.start_recording(*SUMMARY, "--pid", title.pid)
    tell(title, "dwell")
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(harness.PATIENCE_S) == 0
    capture = tickscope.record(*BRIEFLY, title.pid)
    assert {"main", "dwell"} <= set(capture.column("SELECT function FROM function_stats"))


def test_the_timeout_ends_a_title_that_discards_every_capture(tickscope, build):
    title = tickscope.spawn(build("hook_obeys.c", runtime=True), "work 0", "discard 100000")
    title.stdout.readline()
    capture = tickscope.record("--on-begin-capture", "--timeout", "200ms", "--pid", title.pid,
                               status=None)
    assert capture.run.returncode == 124 and "the time ran out" in capture.run.stderr
    assert title.poll() is None and not changed_files(title.pid)
