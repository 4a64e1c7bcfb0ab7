"""Reads the sampled stacks of a capture, for the tests of unwinding and of names."""

import itertools
from dataclasses import dataclass

import pytest

from machine import can_sample_kernel

DENSE = ("--sample-rate", "5000")
# Flags for a title whose processor time is compared with its samples.
ALL_TIME_SAMPLED = () if can_sample_kernel() else ("-DOUTSIDE_KERNEL",)


@dataclass
class Stack:
    frames: list  # rows of stack_frames outside the kernel, innermost first
    complete: bool
    count: int

    @property
    def names(self):
        return [frame["function"] for frame in self.frames]

    def between(self, inner, outer):
        """The names from one function out to another, without inlined calls."""
        names = [frame["function"] for frame in self.frames if not frame["inlined"]]
        return names[names.index(inner):names.index(outer) + 1]


def sampled_stacks(capture, where="1"):
    rows = capture.query(f"""
        SELECT stack_id, count, complete, function, function_id, module, file, line, inlined
        FROM (SELECT stack_id, count(*) AS count FROM samples WHERE {where} GROUP BY 1)
        JOIN stacks USING (stack_id) JOIN stack_frames USING (stack_id)
        ORDER BY stack_id, depth""")
    stacks = []
    for _, group in itertools.groupby(rows, lambda row: row["stack_id"]):
        frames = list(group)
        stacks.append(Stack([frame for frame in frames if frame["module"] != "[kernel]"],
                            bool(frames[0]["complete"]), frames[0]["count"]))
    return stacks


def through(stacks, function):
    """The stacks that have the function, of which there must be some."""
    found = [stack for stack in stacks if function in stack.names]
    assert found, f"no sample in {function}"
    return found


def all_names(capture):
    return set(capture.column("SELECT DISTINCT function FROM stack_frames"))


def module_row(capture, path):
    (row,) = capture.query(f"""SELECT DISTINCT has_symbols, has_lines, problem, build_id
                               FROM modules WHERE path = '{path}'""")
    return row | {"problem": row["problem"] or ""}


def assert_shares(capture, points=5):
    """The title has printed functions with their processor time. The samples under each must have
    that share, and 95% of all stacks that have a frame outside the kernel must be whole."""
    times = {name: int(time) for name, time in map(str.split, capture.run.stdout.splitlines())}
    stacks = [stack for stack in sampled_stacks(capture) if stack.frames]
    total = sum(stack.count for stack in stacks)
    counts = {name: sum(stack.count for stack in through(stacks, name)) for name in times}
    assert {name: 100 * count / sum(counts.values()) for name, count in counts.items()} == (
        pytest.approx({name: 100 * time / sum(times.values()) for name, time in times.items()},
                      abs=points))
    assert sum(stack.count for stack in stacks if stack.complete) >= 0.95 * total
    return stacks
