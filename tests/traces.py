"""Captures with exactly known contents, made by importing traces."""

import json

from harness import Capture


def imported(tickscope, trace, *options):
    """`trace` is a list of events, or the bytes of a file."""
    source = tickscope.folder / "trace.json"
    source.write_bytes(trace if isinstance(trace, bytes) else json.dumps(trace).encode())
    path = tickscope.new_path()
    return Capture(tickscope, path, tickscope.run("import", source, "-o", path, *options))


def event(phase, name, time, **fields):
    return {"ph": phase, "name": name, "ts": time, "pid": 1, "tid": 1} | fields


def frames(parts_of_each):
    """Events for frames that follow each other. Each is a mapping of its parts to microseconds."""
    events, now = [], 0
    for number, parts in enumerate(parts_of_each):
        events.append(event("X", f"Frame {number}", now, dur=sum(parts.values())))
        for name, duration in parts.items():
            events.append(event("X", name, now, dur=duration))
            now += duration
    return events
