"""What queries give for a capture, in few bytes. As a program, it notes that beside each file."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

from harness import ROOT, TOOL

FIXTURES = sorted(ROOT.glob("tests/compat/*/*.tks"))
# The disassembler's spelling is not the file's.
UNSTORED = {("instructions", "text")}


def query(path, sql):
    run = subprocess.run([TOOL, "query", path, sql, "--format", "json"], capture_output=True)
    assert run.returncode == 0 and not run.stderr, run.stderr
    return [list(row.values()) for row in json.loads(run.stdout)]


def fingerprint(path, sql):
    """A query promises no order, so the rows are sorted."""
    rows = sorted(map(json.dumps, query(path, sql)))
    return {"query": sql, "rows": len(rows), "first": rows[0] if rows else None,
            "sha256": hashlib.sha256("\n".join(rows).encode()).hexdigest()}


def queries(path):
    """One for each table, which names its columns, since later versions may add some."""
    for (table,) in query(path, "SELECT name FROM sqlite_schema ORDER BY name"):
        columns = [f"[{name}]" for (name,) in
                   query(path, f"SELECT name FROM pragma_table_info('{table}')")
                   if (table, name) not in UNSTORED]
        yield f"SELECT {', '.join(columns)} FROM {table}"


if __name__ == "__main__":
    for capture in map(Path, sys.argv[1:]):
        results = [fingerprint(capture, sql) for sql in queries(capture)]
        capture.with_suffix(".json").write_text(
            json.dumps([result for result in results if result["rows"]], indent=1) + "\n")
