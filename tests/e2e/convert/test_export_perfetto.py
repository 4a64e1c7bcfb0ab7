"""The Perfetto export, decoded by field number with no code of Tickscope's."""

import collections

import pytest

from harness import Tickscope, need_access
from traces import imported

KERNEL_EVENTS, TIME, EVENT, INTERNED, TRACK, SAMPLE = 1, 8, 11, 12, 60, 66


def decode(data):
    """The values of each field of a protobuf message: numbers, or bytes."""
    fields, place = collections.defaultdict(list), 0

    def varint():
        nonlocal place
        value = shift = 0
        while shift == 0 or data[place - 1] & 0x80:
            value |= (data[place] & 0x7f) << shift
            place, shift = place + 1, shift + 7
        return value

    while place < len(data):
        number, wire_type = divmod(varint(), 8)
        if wire_type == 0:
            fields[number].append(varint())
        else:
            size = 8 if wire_type == 1 else varint()
            fields[number].append(data[place:place + size])
            place += size
    return fields


def inner(messages, number):
    return [decode(value) for message in messages for value in message[number]]


@pytest.fixture(scope="module")
def capture(tmp_path_factory, build):
    need_access("bpf")
    tickscope = Tickscope(tmp_path_factory.mktemp("perfetto"))
    return tickscope.record("--", build("hitches.c", runtime=True), "work")


@pytest.fixture(scope="module")
def packets(capture):
    capture.tool.run("export", capture.path, "--to", "perfetto", "-o", "trace")
    return inner([decode((capture.tool.folder / "trace").read_bytes())], 1)


def test_each_event_is_a_begin_and_an_end_on_a_declared_track(capture, packets):
    declared, spans = set(), []
    for packet in packets:
        declared |= {track[1][0] for track in inner([packet], TRACK)}
        for event in inner([packet], EVENT):
            assert event[11][0] in declared
            if event[9] == [1]:
                spans.append([event[23][0].decode(), -packet[TIME][0]])
            elif event[9] == [2]:
                spans[-1][1] += packet[TIME][0]
    expected = [list(row.values()) for row in capture.query("SELECT name, duration FROM events")]
    assert sorted(spans) == sorted(expected) and spans


def test_each_core_alternates_between_a_thread_and_idle(capture, packets):
    by_core, wake_count, running_ns = collections.defaultdict(list), 0, 0
    for bundle in inner(packets, KERNEL_EVENTS):
        (event,) = inner([bundle], 2)
        wake_count += len(event[20])
        by_core[bundle[1][0]] += [(event[1][0], one[2][0], one[6][0]) for one in inner([event], 4)]
    for switches in by_core.values():
        switches.sort(key=lambda switch: switch[0])
        running_ns += sum(time if old else -time for time, old, _ in switches)
        assert [old for _, old, _ in switches] == [0] + [new for _, _, new in switches[:-1]]
    assert running_ns == capture.value(
        "SELECT sum(duration) FROM thread_states WHERE state = 'running' AND cpu >= 0")
    assert wake_count >= capture.value("SELECT count(waker_tid) FROM thread_states") > 0


def test_samples_have_their_stacks_with_the_root_first(capture, packets):
    interned = inner(packets, INTERNED)
    names = {text[1][0]: text[2][0].decode() for text in inner(interned, 5)}
    frames = {frame[1][0]: names[frame[2][0]] for frame in inner(interned, 6) if frame[2]}
    stacks = {stack[1][0]: [frames.get(id) for id in stack[2]] for stack in inner(interned, 7)}
    samples = [stacks[sample[4][0]] if sample[4] else [] for sample in inner(packets, SAMPLE)]
    assert len(samples) == capture.value("SELECT count(*) FROM samples")
    planted = [stack for stack in samples if "find_path" in stack]
    assert planted and all(stack.index("main") < stack.index("find_path") for stack in planted)


def test_an_export_names_what_it_leaves_out(capture):
    said = capture.tool.run("export", capture.path, "--to", "chrome", "-o", "trace.json").stderr
    assert "samples, thread_states" in said


def test_a_marker_has_its_arguments(tickscope):
    capture = imported(tickscope, [{"ph": "i", "name": name, "ts": 1, "args": {"of": name}}
                                   for name in ("one", "two")])
    tickscope.run("export", capture.path, "--to", "perfetto", "-o", "trace")
    events = inner(inner([decode((tickscope.folder / "trace").read_bytes())], 1), EVENT)
    assert {event[23][0]: [each[6] for each in inner([event], 4)] for event in events} == {
        b"one": [[b"one"]], b"two": [[b"two"]]}


def test_fibers_flows_and_arguments_are_carried(tickscope, build):
    capture = tickscope.record("--", build("one_flow.c", runtime=True))
    tickscope.run("export", capture.path, "--to", "perfetto", "-o", "trace")
    packets = inner([decode((tickscope.folder / "trace").read_bytes())], 1)
    tracks = {track[1][0]: b"".join(track[2]) for track in inner(packets, TRACK)}
    events = inner(packets, EVENT)
    begins = {event[23][0]: event for event in events if event[9] == [1]}
    assert tracks[begins[b"Request"][11][0]] == b"Producer"
    assert tracks[begins[b"Decode"][11][0]] == b"Consumer"
    assert [(each[10], each[6]) for each in inner([begins[b"Decode"]], 4)] == [
        ([b"path"], [b"<b>rock</b>"])]
    (source,), (target,) = ([event for event in events if event[field]] for field in (47, 48))
    assert source[47] == target[48]
    assert (tracks[source[11][0]], tracks[target[11][0]]) == (b"Producer", b"Consumer")
