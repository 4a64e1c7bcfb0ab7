"""What the tests of hooking share."""

import re
import subprocess
from pathlib import Path


def plain_output(*command):
    return subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout


def calls_of(capture):
    rows = capture.query("SELECT function, sum(calls) AS calls FROM function_stats GROUP BY 1")
    return {row["function"]: row["calls"] for row in rows if row["calls"]}


def skipped_of(capture):
    rows = capture.query("SELECT function, reason FROM skipped_functions")
    return {row["function"]: row["reason"] for row in rows}


def tell(process, command):
    """Gives hook_obeys.c a command, and returns its answer."""
    print(command, file=process.stdin, flush=True)
    return process.stdout.readline()


def code_mappings(pid):
    """(start, end, offset, path) of each; the path is empty for generated code."""
    lines = re.findall(r"^(\w+)-(\w+) ..x. (\w+) \S+ \d+ *(.*)$",
                       Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    return [(*(int(number, 16) for number in numbers), path) for *numbers, path in lines]


def changed_files(pid):
    """The files whose code differs in the process from what is on disk."""
    changed = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, offset, path in code_mappings(pid):
            if Path(path).is_file():
                on_disk = Path(path).read_bytes()[offset:offset + end - start]
                memory.seek(start)
                if memory.read(len(on_disk)) != on_disk:
                    changed.add(Path(path).name)
    return changed
