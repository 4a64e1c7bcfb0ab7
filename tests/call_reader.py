"""What the tests of hooked calls share: a program, and readers of the calling-context tree."""

import collections

from harness import source_path


def flows_program(build, compiler="gcc", level="-O2"):
    return build("hook_flows.c", source_path("hook_flows.S"), level, compiler=compiler)


def call_paths(capture, *names):
    """{"main a b": calls}, over all threads and cores; of the named functions only, if any are."""
    paths = {None: ""}
    calls = collections.Counter()
    for row in capture.query("SELECT path_id, parent_id, function, calls FROM call_paths "
                             "ORDER BY path_id"):
        path = paths[row["path_id"]] = f"{paths[row['parent_id']]} {row['function']}".strip()
        if not names or row["function"] in names:
            calls[path] += row["calls"]
    return dict(calls)


def paths_below(paths, start):
    """Those that go on from the path `start`, without it."""
    return {path[len(start) + 1:]: calls for path, calls in paths.items()
            if path.startswith(start + " ")}


def call_counts(capture):
    rows = capture.query("SELECT function, sum(calls) AS calls FROM function_stats GROUP BY 1")
    return {row["function"]: row["calls"] for row in rows}
