"""A title that installs a seccomp filter while the runtime or --memory is inside it."""

import signal

import pytest

from harness import wait_until

pytestmark = pytest.mark.heavy

JOBS = "SELECT count(*) FROM events WHERE name LIKE 'job %'"


@pytest.fixture
def program(build):
    return build("sandboxes_itself.c", runtime=True)


def let_work(process):
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"


@pytest.mark.parametrize("way", ["prctl", "seccomp"])
def test_events_and_blocks_go_on_under_an_allow_list(tickscope, program, way):
    capture = tickscope.record("--memory", "--", program, way, input="\n\n")
    assert capture.run.stdout == "ready\ndone\n"
    assert capture.column(f"{JOBS} GROUP BY tid") == [2000] * 3
    assert capture.value("SELECT count(*) FROM events WHERE name = 'churn'") == 300000
    assert capture.value("SELECT count(*) FROM threads WHERE name = 'worker'") == 3
    assert capture.value("SELECT count(DISTINCT tid) FROM allocations JOIN stacks USING (stack_id) "
                         "WHERE size = 4321 AND complete") == 3
    assert capture.value("SELECT count(*) FROM allocations WHERE size = 1234") == 3


def test_a_sandboxed_title_outlives_a_stopped_recorder_and_its_capture(tickscope, program):
    recorder, capture = tickscope.start_recording("--memory", "--event-memory=1", "--", program,
                                                  "prctl")
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(signal.SIGSTOP)
    let_work(recorder)
    recorder.send_signal(signal.SIGCONT)
    recorder.send_signal(signal.SIGINT)
    wait_until(lambda: capture.path.read_bytes().endswith(b"TKSindex"), "the capture to end")
    recorder.communicate("\n")
    assert recorder.returncode == 0
    assert set(capture.column("SELECT source FROM losses")) >= {"events", "memory"}


@pytest.mark.parametrize("way, job_count", [("seccomp", 0), ("harmless", 6000)])
def test_an_attach_joins_only_where_the_filter_spares_the_runtime(tickscope, program, way,
                                                                  job_count):
    title = tickscope.spawn(program, way)
    assert title.stdout.readline() == "ready\n"
    recorder, capture = tickscope.start_recording("--pid", title.pid)
    let_work(title)
    title.communicate("\n")
    assert (title.returncode, recorder.wait()) == (0, 0)
    assert capture.value(JOBS) == job_count
    assert ("seccomp filter" in recorder.stderr.read()) == (job_count == 0)


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_the_filter_is_seen_where_libc_comes_before_the_runtime(tickscope, build, binding):
    program = build("sandboxes_itself.c", f"-Wl,-z,{binding}", "-lc", runtime=True)
    capture = tickscope.record("--", program, "seccomp", input="\n\n")
    assert capture.value(JOBS) == 6000


def test_the_strict_mode_ends_the_reports_and_not_the_title(tickscope, program):
    capture = tickscope.record("--memory", "--", program, "strict", input="\n")
    assert capture.run.stdout == "done\n" and "strict mode" in capture.run.stderr
    assert capture.column("SELECT name FROM markers") == ["before"]
