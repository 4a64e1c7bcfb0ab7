"""A capture of tests/programs/recording/ledger.c, with what that program did by its own account."""

from collections import namedtuple

import harness

FRAMES = range(30)
SLOW_FRAME = 17
STEP_COUNT = sum(frame % 3 + 1 for frame in FRAMES)
# What converting the title's ticks to nanoseconds may be out by.
CLOCK_ERROR_NS = 20_000

Clocks = namedtuple("Clocks", "before begun ending after")


def record(folder, build, *arguments):
    """The title's buffer holds all of its events, so none is lost however busy the machine is."""
    tool = harness.Tickscope(folder)
    capture = tool.record("--event-memory", 256, "--", build("ledger.c", runtime=True), *arguments)
    capture.clocks = [Clocks(*map(int, line.split())) for line in capture.run.stdout.splitlines()]
    capture.origin = capture.value("SELECT capture_start()")
    return capture


def within(value, low, high):
    return low - CLOCK_ERROR_NS <= value <= high + CLOCK_ERROR_NS


def is_duration_of(duration, clocks):
    return within(duration, clocks.ending - clocks.begun, clocks.after - clocks.before)
