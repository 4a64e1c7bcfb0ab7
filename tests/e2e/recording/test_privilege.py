"""What an ordinary user gets, with and without sudo, on programs that nobody prepared."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from harness import Capture, need_access, need_root, wait_until
from viewer_client import Viewer

# The kernel limits the memory that one user locks, over all of that user's recorders.
pytestmark = [pytest.mark.xdist_group("nobody"), pytest.mark.heavy]

NOBODY = 65534
AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")

# Real sudo, with a rule that exists only in a mount namespace of the test's own.
WITH_SUDO = ("unshare", "--mount", "sh", "-c",
             'mount --bind sudoers /etc/sudoers && mount -t tmpfs none /run && exec "$@"', "sh")

SQL_LOOP = ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000) "
            "SELECT sum(length(hex(i))) FROM n;")
# Each reads its work from stdin: (command, input, where its time goes).
REAL_PROGRAMS = {
    "sqlite3": (("/usr/bin/sqlite3",), SQL_LOOP, "libsqlite3"),
    "python3": (("/usr/bin/python3",), "print(sum(i * i for i in range(4000000)))", "python3"),
    "xz": (("sh", "-c", "exec xz -T2 --block-size=200k > out.xz"),
           "".join(f"{i * i % 99991}\n" for i in range(150000)), "liblzma"),
}


@pytest.fixture(scope="module")
def public_prefix():
    """A moved copy of the install that any user can read."""
    need_root("to become another user")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(shutil.copytree(harness.PREFIX, Path(folder) / "prefix", symlinks=True))


@pytest.fixture
def public(public_prefix, monkeypatch):
    """As the tickscope fixture, in a folder that any user can write."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        monkeypatch.setattr(harness, "TOOL", public_prefix / "bin/tickscope")
        monkeypatch.delenv("SUDO_UID", raising=False)
        sudoers = Path(folder) / "sudoers"
        sudoers.write_text("Defaults !fqdn, !syslog, !pam_session\n"
                           "nobody ALL=(ALL) NOPASSWD: ALL\n")
        sudoers.chmod(0o440)
        tool = harness.Tickscope(Path(folder))
        yield tool
        tool.end_children()


def access_of(capture):
    return capture.value("SELECT value FROM metadata WHERE key = 'access'")


def need_unprivileged_perf():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("kernel.perf_event_paranoid keeps ordinary users from perf_event_open")


@pytest.mark.parametrize("name", REAL_PROGRAMS)
@pytest.mark.parametrize("how", ["launch", "attach"])
@pytest.mark.parametrize("user", ["root", "nobody"])
def test_real_programs_are_recorded_and_reported(public, user, how, name):
    command, work, module = REAL_PROGRAMS[name]
    prefix = AS_NOBODY if user == "nobody" else ()
    need_unprivileged_perf() if prefix else need_access("bpf")
    plain = subprocess.run([*prefix, *command], input=work, text=True, capture_output=True,
                           cwd=public.folder).stdout
    if how == "launch":
        capture = public.record("--", *command, prefix=prefix, input=work)
        assert capture.run.stdout == plain
    else:
        title = public.spawn(*prefix, *command)
        wait_until(lambda: Path(f"/proc/{title.pid}/comm").read_text() == name + "\n", "its exec")
        recorder, capture = public.start_recording("--pid", title.pid, prefix=prefix)
        assert title.communicate(work)[0] == plain
        assert (title.returncode, recorder.wait()) == (0, 0)

    assert access_of(capture) == ("perf" if prefix else "bpf")
    assert module in capture.value("""SELECT module FROM samples JOIN stack_frames USING (stack_id)
        WHERE (stack_id, depth) IN (SELECT stack_id, min(depth) FROM stack_frames
                                    WHERE language IS NULL GROUP BY 1)
        AND module NOT LIKE '%kernel%' GROUP BY module
        ORDER BY count(*) DESC LIMIT 1""")
    assert capture.value("SELECT avg(complete) FROM samples JOIN stacks USING (stack_id)") > 0.95
    assert f"{name} (" in public.run("report", capture.path, prefix=prefix).stdout


@pytest.mark.parametrize("title_prefix, prefix", [
    (None, AS_NOBODY), (None, (*WITH_SUDO, *AS_NOBODY, "sudo")), (AS_NOBODY, AS_NOBODY),
    ((), (*WITH_SUDO, *AS_NOBODY, "sudo"))], ids=["launch", "sudo", "attach", "sudo-attach"])
def test_an_ordinary_user_can_hook_functions(public, title_prefix, prefix):
    options = ("--track", "sqlite3_open_v2")
    work = ".open :memory:\n" * 3
    if title_prefix is None:
        capture = public.record(*options, "--", "sqlite3", prefix=prefix, input=work)
    else:
        scope = Path("/proc/sys/kernel/yama/ptrace_scope")
        if title_prefix and scope.exists() and int(scope.read_text()):
            pytest.skip("kernel.yama.ptrace_scope keeps ordinary users from attaching")
        title = public.spawn(*title_prefix, "sqlite3")
        wait_until(lambda: Path(f"/proc/{title.pid}/comm").read_text() == "sqlite3\n", "its exec")
        recorder, capture = public.start_recording(*options, "--pid", title.pid, prefix=prefix)
        title.communicate(work)
        assert (title.returncode, recorder.wait()) == (0, 0)
    assert capture.column("SELECT function FROM calls") == ["sqlite3_open_v2"] * 3


def test_an_ordinary_user_is_told_what_is_missing(public):
    need_unprivileged_perf()
    capture = public.record("--", "true", prefix=AS_NOBODY)
    lack = capture.value("SELECT value FROM metadata WHERE key = 'unavailable'")
    assert "wakers" in lack and "--elevate" in lack and lack in capture.run.stderr
    assert "--elevate" in public.run("doctor", prefix=AS_NOBODY).stdout


@pytest.mark.parametrize("before, options", [(("sudo",), ()), ((), ("--elevate",))])
def test_with_sudo_the_title_and_the_file_are_still_the_users(public, before, options):
    need_access("bpf")
    capture = public.record(*options, "--", "sh", "-c", "id -u; id -G; sleep 0.01",
                            prefix=(*WITH_SUDO, *AS_NOBODY, *before))
    assert capture.run.stdout.split() == [str(NOBODY)] * 2
    assert capture.path.stat().st_uid == NOBODY
    assert access_of(capture) == "bpf"
    assert capture.value("SELECT count(stack_id) FROM thread_states") > 0


def test_another_users_process_needs_sudo(public):
    need_access("bpf")
    title = public.spawn("cat")
    options = ("--pid", title.pid, "--duration", "50ms")
    assert "run with sudo" in public.record(*options, prefix=AS_NOBODY, status=125).run.stderr
    capture = public.record(*options, prefix=(*WITH_SUDO, *AS_NOBODY, "sudo"))
    assert capture.path.stat().st_uid == NOBODY
    assert capture.value("SELECT count(stack_id) FROM thread_states") > 0


def test_a_refusal_by_sudo_runs_nothing(public):
    (public.folder / "sudoers").write_text("Defaults !fqdn, !syslog, !authenticate\n")
    run = public.record("--elevate", "--", "echo", "ran", prefix=(*WITH_SUDO, *AS_NOBODY),
                        status=125).run
    assert run.stdout == "" and "cannot elevate" in run.stderr


def test_a_helper_with_capabilities_needs_no_sudo(public, public_prefix):
    need_access("bpf")
    if os.statvfs(public_prefix).f_flag & os.ST_NOSUID:
        pytest.skip("the scratch disk is mounted nosuid, which voids file capabilities")
    helper = public_prefix / "libexec/tickscope/tickscope-helper"
    subprocess.run(["/usr/sbin/setcap", "cap_bpf,cap_perfmon,cap_syslog=ep", helper], check=True)
    try:
        assert access_of(public.record("--", "true", prefix=AS_NOBODY)) == "bpf"
    finally:
        subprocess.run(["/usr/sbin/setcap", "-r", helper], check=True)


def test_the_doctors_cure_serves_its_user_and_nobody_else_in_that_group(public):
    need_access("bpf")
    if os.statvfs(public.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the scratch disk is mounted nosuid, which voids file capabilities")
    tool = shutil.copytree(harness.PREFIX, public.folder / "own", symlinks=True) / "bin/tickscope"

    def examine(uid):
        rows = json.loads(subprocess.check_output([tool, "doctor", "--format", "json"], user=uid,
                                                  group=NOBODY, extra_groups=()))
        return next(row for row in rows if row["check"] == "access")

    cure = examine(NOBODY)["cure"].split(": ")[-1]
    subprocess.run(cure.replace("sudo ", ""), shell=True, check=True,
                   env={"PATH": "/usr/sbin:/usr/bin"})
    assert examine(NOBODY)["detail"] == "bpf" != examine(NOBODY - 1)["detail"]


@pytest.mark.parametrize("options", [(), ("--elevate",)])
def test_little_lockable_memory_is_enough(public, options):
    need_access("bpf") if options else need_unprivileged_perf()
    prefix = (*WITH_SUDO, "prlimit", "--memlock=65536", *AS_NOBODY)
    capture = public.record(*options, "--", "sqlite3", prefix=prefix, input=SQL_LOOP)
    assert capture.value("SELECT total(complete) FROM samples JOIN stacks USING (stack_id)") > 20


def test_with_no_access_a_capture_is_still_made(tickscope, build):
    prefix = (build("without_perf.c"),)
    path = tickscope.new_path()
    run = tickscope.run("record", "--scope", "tree", "-o", path, "--", "sleep", "0.3",
                        prefix=prefix)
    capture = Capture(tickscope, path)
    assert access_of(capture) == "none" and "perf_event_open is refused" in run.stderr
    assert capture.column("SELECT name FROM processes WHERE is_title") == ["sleep"]
    rows = json.loads(tickscope.run("doctor", "--format", "json", prefix=prefix).stdout)
    assert rows[0]["detail"] == "none" and rows[0]["cure"]


def test_the_viewer_asks_sudo_once_for_all_its_captures(public):
    need_access("bpf")
    viewer = Viewer(public, "--no-browser", "--elevate", prefix=(*WITH_SUDO, *AS_NOBODY))
    (public.folder / "sudoers").write_text("")
    title = public.spawn(*AS_NOBODY, "sleep", "600")
    wait_until(lambda: Path(f"/proc/{title.pid}/comm").read_text() == "sleep\n", "the title")
    assert viewer.status("Uid") == [str(NOBODY)] * 4
    assert viewer.home("doctor")[0]["detail"] == "bpf"
    viewer.order("attach", pid=title.pid)
    for count in (1, 2):
        viewer.order("start", duration="50ms", scope="tree")
        capture = Capture(public, viewer.await_state(phase="idle", taken=count)["file"])
        assert access_of(capture) == "bpf"
        assert (public.folder / capture.path).stat().st_uid == NOBODY


def test_a_large_frame_fits_the_copy_that_many_cores_leave(public, build):
    """With nothing more to lock, each core has what the kernel grants it on the largest machine."""
    need_unprivileged_perf()
    prefix = ("prlimit", "--memlock=0", *AS_NOBODY)
    program = shutil.copy(build("large_frame.c"), public.folder)
    capture = public.record("--", program, prefix=prefix)
    assert set(capture.column("SELECT complete FROM samples JOIN stacks USING (stack_id) JOIN "
                              "stack_frames USING (stack_id) WHERE function = 'fill'")) == {1}
    rows = json.loads(public.run("doctor", "--format", "json", prefix=prefix).stdout)
    assert [row["detail"] for row in rows if "stack copied" in row["check"]] == ["60 KiB"]


def test_time_in_the_kernel_is_named_where_it_has_no_samples(public, build):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("needs kernel.perf_event_paranoid=2")
    program = shutil.copy(build("hitch_in_kernel.c"), public.folder)
    capture = public.record("--", program, prefix=AS_NOBODY)
    findings = " ".join(row["text"] for row in capture.report("findings"))
    assert int(re.search(r"samples cover only (\d+)%", findings)[1]) < 10
    assert "--sample-rate" not in public.run("explain", capture.path).stdout


def test_an_ordinary_user_samples_real_programs_where_perf_is_refused(public, build):
    refuser = shutil.copy(build("without_perf.c"), public.folder)
    capture = public.record("--", "sqlite3", prefix=(*AS_NOBODY, refuser), input=SQL_LOOP)
    assert access_of(capture) == "none"
    (row,) = capture.query("SELECT count(*) AS n, total(complete) AS whole FROM samples "
                           "LEFT JOIN stacks USING (stack_id)")
    assert row["n"] > 10 and row["whole"] >= row["n"] - 1
