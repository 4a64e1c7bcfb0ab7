"""Kernels and processors that are not at hand. Their files are mocked in a mount namespace."""

import json
import os

import pytest

from harness import PATIENCE_S, need_access, need_root
from hook_tools import calls_of, changed_files, tell


def mocking(folder, files):
    """A prefix that gives a command a folder with only those files."""
    need_root("to mount")
    writes = [f"mkdir -p $(dirname {name}) && echo '{text}' > {name}"
              for name, text in files.items()]
    script = " && ".join([f"mount -t tmpfs none {folder}", f"cd {folder}", *writes])
    return ("unshare", "--mount", "sh", "-c", f'({script}) && exec "$@"', "sh")


def examine_access(tickscope, prefix):
    rows = json.loads(tickscope.run("doctor", "--format", "json", prefix=prefix,
                                    status=None).stdout)
    return {row["check"]: row for row in rows}


def test_hooks_go_in_and_out_where_only_a_tracer_may_write_code(tickscope, build):
    rule = os.environ | {"LD_PRELOAD": str(build("mem_needs_tracer.c", "-shared", "-fPIC"))}
    options = ("--type", "summary", "--access", "none")
    obeys = build("hook_obeys.c")
    launched = tickscope.record(*options, "--", obeys, "work 70", "exit 0", env=rule)
    title = tickscope.spawn(obeys)
    tell(title, "work 1")
    recorder, attached = tickscope.start_recording(*options, "--pid", title.pid, env=rule)
    tell(title, "work 70")
    recorder.terminate()
    assert recorder.wait(PATIENCE_S) == 0
    counts = {name: count for name, count in calls_of(attached).items() if count >= 70}
    assert 70 in counts.values() and counts.items() <= calls_of(launched).items()
    assert changed_files(title.pid) == set()


def test_the_helpers_descriptors_may_pass_the_limit_that_the_title_keeps(tickscope):
    need_access("bpf")
    capture = tickscope.record("--", "sh", "-c", "ulimit -n", prefix=("prlimit", "--nofile=12:"))
    assert capture.value("SELECT value FROM metadata WHERE key = 'access'") == "bpf"
    assert capture.run.stdout == "12\n"


def test_lockdown_is_named_and_the_kernels_version_is_not(tickscope):
    if not os.path.isdir("/sys/kernel/security"):
        pytest.skip("this kernel has no securityfs")
    prefix = mocking("/sys/kernel/security", {"lockdown": "none integrity [confidentiality]"})
    rows = examine_access(tickscope, prefix)
    assert "lockdown" in rows["scheduling of all processes"]["detail"]
    assert "lockdown=integrity" in rows["access"]["cure"] and "5.15" not in rows["access"]["cure"]


@pytest.mark.parametrize("paranoia", [2, 4])
def test_the_doctors_capabilities_suit_the_kernels_paranoia(tickscope, paranoia):
    # In a user namespace, the doctor is not root and can still reach its files.
    prefix = (*mocking("/proc/sys/kernel", {"perf_event_paranoid": paranoia}),
              "unshare", "--user", "--map-user=1000", "--map-group=1000")
    cure = examine_access(tickscope, prefix)["access"]["cure"]
    assert "cap_dac_read_search" in cure and ("cap_sys_admin" in cure) == (paranoia == 4)


def test_each_core_of_a_hybrid_processor_has_its_class(tickscope):
    need_access("perf")
    prefix = mocking("/sys/bus/event_source/devices", {
        "cpu_core/type": 4, "cpu_core/cpus": 0, "cpu_atom/type": 10, "cpu_atom/cpus": "1-998,999"})
    capture = tickscope.record("--", "sleep", "0.01", prefix=prefix)
    classes = [row["class"] for row in capture.report("cores")]
    assert classes == ["performance"] + ["efficiency"] * (os.cpu_count() - 1)
    assert "Core 0 (performance)" in [row["name"] for row in capture.report("lanes")]
