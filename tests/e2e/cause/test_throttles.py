"""The recorder reads a cgroup's statistics. A tmpfs stands in for the machine's cgroups."""

from pathlib import Path

import pytest

from harness import need_root

VERSIONS = {"": ("cpu.max", "20000 100000", "throttled_usec", 1),
            "cpu": ("cpu.cfs_quota_us", "20000", "throttled_time", 1000)}


@pytest.mark.parametrize("controller", VERSIONS, ids=("version 2", "version 1"))
def test_a_rise_in_throttled_time_is_recorded(tickscope, controller):
    need_root("to mount a tmpfs")
    hierarchies = [line.split(":")[1]
                   for line in Path("/proc/self/cgroup").read_text().splitlines()]
    folders = [each for each in hierarchies if controller in each.split(",")]
    if not folders:
        pytest.skip("this machine has no such hierarchy of cgroups")
    quota_file, quota, key, scale = VERSIONS[controller]
    folder = f"/sys/fs/cgroup/{folders[0]}"

    def report(time_us):
        return (f"printf 'nr_throttled 1\\n{key} {time_us * scale}\\n' > {folder}/new && "
                f"mv {folder}/new {folder}/cpu.stat")

    prepare = (f"mount -t tmpfs -o size=64k none /sys/fs/cgroup && mkdir -p {folder} && "
               f"echo {quota} > {folder}/{quota_file} && {report(5000)} && exec \"$@\"")
    capture = tickscope.record("--", "sh", "-c", f"{report(85000)} && sleep 0.05",
                               prefix=("unshare", "--mount", "sh", "-c", prepare, "sh"))
    assert capture.column("SELECT throttled FROM throttles") == [80_000_000]
