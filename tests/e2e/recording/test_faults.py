"""A few fixed seeds of tests/faults.py and tests/damage.py. Run those for many more."""

import subprocess
import sys

import pytest

import damage
from fingerprints import FIXTURES
from harness import ROOT, need_access, need_root

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("first_seed", range(0, 48, 12))
def test_each_kind_of_capture_meets_each_fault(first_seed):
    need_root("for a small disk")
    need_access("bpf")
    run = subprocess.run([sys.executable, ROOT / "tests/faults.py", "12", str(first_seed)],
                         capture_output=True, text=True)
    assert (run.stdout, run.stderr, run.returncode) == ("", "", 0)


@pytest.mark.parametrize("seed", range(len(FIXTURES)))
def test_a_damaged_capture_gives_what_is_left_or_a_clear_error(tmp_path, seed):
    assert list(damage.failures(seed, tmp_path, damage.all_commands())) == []
