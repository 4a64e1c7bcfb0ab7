"""Cuts captures short and flips their bits, and gives them to report, query and export.

    python3 tests/damage.py COUNT [FIRST_SEED]

Each seed makes one damaged copy of a capture of tests/compat, which goes through every command.
"""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from fingerprints import FIXTURES, query
from harness import PATIENCE_S, TOOL

LIMITS = ("prlimit", "--cpu=5", f"--as={2 << 30}")


def all_commands():
    usage = subprocess.check_output([TOOL, "report", "--help"], text=True)
    views = re.findall(r"^  ([a-z-]+) ", usage.split("Views")[1].split("Examples")[0], re.M)
    assert "summary" in views
    return ([("report", view) for view in views] +
            [("query", f"SELECT * FROM {table}")
             for (table,) in query(FIXTURES[0], "SELECT name FROM sqlite_schema")] +
            [("export", "--to", form, "-o", "out") for form in
             ("chrome", "pprof", "folded", "sqlite")])


def damaged(content, chance):
    content = bytearray(content)
    cuts, flips = chance.choice([(True, False), (False, True), (True, True)])
    if cuts:
        del content[chance.randrange(17, len(content)):]
    for _ in range(chance.choice([1, 3, 20]) if flips else 0):
        content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    return content


def failures(seed, folder, commands):
    """A command gives what is left, or fails with its own words."""
    fixture = FIXTURES[seed % len(FIXTURES)]
    (folder / "x.tks").write_bytes(damaged(fixture.read_bytes(), random.Random(seed)))
    for command, *arguments in commands:
        run = subprocess.run([*LIMITS, TOOL, command, "x.tks", *arguments], cwd=folder, text=True,
                             stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=PATIENCE_S)
        lines = run.stderr.splitlines()
        if (run.returncode not in (0, 2) or (run.returncode and not lines)
                or not all(line.startswith("tickscope: ") for line in lines)):
            yield f"seed {seed} ({fixture.name}): {command} {arguments}: {run.returncode} {lines}"


def main(count, first_seed=0):
    commands = all_commands()
    with tempfile.TemporaryDirectory() as folder:
        return "\n".join(failure for seed in range(first_seed, first_seed + count)
                         for failure in failures(seed, Path(folder), commands)) or 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
