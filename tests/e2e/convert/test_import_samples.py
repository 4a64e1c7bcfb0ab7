"""The samples of Chrome traces."""

import collections
import json
import subprocess

from traces import event, imported

STACKS = ("SELECT tid, time, (SELECT group_concat(function, ' ') FROM (SELECT function FROM "
          "stack_frames f WHERE f.stack_id = s.stack_id ORDER BY depth)) AS stack "
          "FROM samples s ORDER BY time")


def test_the_profile_of_node_keeps_its_counts(tickscope):
    (tickscope.folder / "spin.js").write_text(
        "\nfunction spin() { for (let i = 0; i < 1e8; i++); }\nspin(); setTimeout(spin, 20);\n")
    subprocess.run(["node", "--cpu-prof", "--cpu-prof-name=own.json", "--cpu-prof-interval=200",
                    "--trace-event-categories", "disabled-by-default-v8.cpu_profiler", "spin.js"],
                   cwd=tickscope.folder, check=True)
    text = (tickscope.folder / "node_trace.1.log").read_bytes()
    events = json.loads(text)["traceEvents"]
    names, expected = {}, collections.Counter()
    for chunk in (entry for entry in events if entry["name"] == "ProfileChunk"):
        profile = chunk["args"]["data"].get("cpuProfile", {})
        names |= {(chunk["id"], node["id"]): node["callFrame"]["functionName"] or "(anonymous)"
                  for node in profile.get("nodes", [])}
        expected.update(names[chunk["id"], node] for node in profile.get("samples", []))
    del expected["(idle)"], expected["(root)"]
    capture = imported(tickscope, text)
    assert expected["spin"] > 0
    assert collections.Counter(capture.column(
        "SELECT function FROM samples JOIN stack_frames USING (stack_id) "
        "WHERE depth = 0")) == expected
    assert set(capture.column("SELECT tid FROM samples")) == {
        entry["tid"] for entry in events if entry["name"] == "Profile"}
    assert capture.query("SELECT DISTINCT file, line FROM stack_frames WHERE function = 'spin'") \
        == [{"file": str(tickscope.folder / "spin.js"), "line": 2}]


def test_chunks_may_be_long_and_in_any_order(tickscope):
    def chunk(time, nodes, samples):
        return {"args": {"data": {"cpuProfile": {"nodes": nodes, "samples": samples},
                                  "timeDeltas": [100] * len(samples)}},
                **event("P", "ProfileChunk", time, tid=9, id="0x1")}

    def node(number, name, **links):
        return {"callFrame": {"functionName": name}, "id": number, **links}

    capture = imported(tickscope, [
        chunk(9, [node(4, "inner", parent=2)], [4, 3, 77]),
        chunk(8, [node(1, "(root)", children=[2, 3]), node(2, "outer"), node(3, "(idle)")],
              [2] * 2000),
        event("P", "Profile", 7, tid=5, id="0x1", args={"data": {"startTime": 1000}})])
    assert [tuple(row.values()) for row in capture.query(STACKS)] == [
        *((5, 1_000_000 + 100_000 * count, "outer") for count in range(1, 2001)),
        (5, 201_100_000, "inner outer"), (5, 201_300_000, None)]
    assert capture.value("SELECT value FROM metadata WHERE key = 'sample_period_ns'") == "100000"


def test_samples_that_name_stack_frames(tickscope):
    capture = imported(tickscope, json.dumps({
        "samples": [{"tid": 3, "ts": 20, "sf": 2, "weight": 1}, {"tid": 4, "ts": 30, "sf": "loop"}],
        "traceEvents": [event("P", "cycles", 10, pid=8, tid=3, sf="1")],
        "stackFrames": {"2": {"name": "draw", "parent": "1", "category": "libgame.so"},
                        "1": {"name": "main"}, "loop": {"name": "f", "parent": "loop"}}}).encode())
    assert [(row["tid"], row["time"], row["stack"][:9]) for row in capture.query(STACKS)] == [
        (3, 10_000, "main"), (3, 20_000, "draw main"), (4, 30_000, "f f f f f")]
    assert capture.column("SELECT pid FROM samples WHERE tid = 3") == [8, 8]
