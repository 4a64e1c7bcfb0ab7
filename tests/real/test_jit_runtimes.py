"""A default launch names the code of Mono, .NET, the JVM and node, and leaves no file behind."""

import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import OWN_PID_NAMESPACE, PREFIX, need_access, need_root, need_switches_for_node
from real_programs import INPUTS

SCRIPTS = INPUTS / "scripts"


def mono(folder, source="Shares.cs"):
    subprocess.run(["mcs", "-optimize", f"-out:{folder}/title.exe", SCRIPTS / source], check=True)
    return ["mono", "title.exe"]


def dotnet(folder):
    if not shutil.which("dotnet"):
        pytest.skip("dotnet is not installed, and Debian does not have it")
    mono(folder)
    (folder / "title.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
        "framework": {"name": "Microsoft.NETCore.App", "version": "6.0.0"}, "rollForward": "Major",
        "configProperties": {"System.Globalization.Invariant": True}}}))
    return ["dotnet", "title.exe"]


def java(folder):
    subprocess.run(["javac", "-d", folder, SCRIPTS / "Shares.java"], check=True)
    return ["java", "-Xbatch", "-XX:CompileCommand=quiet",
            "-XX:CompileCommand=dontinline,Shares::*",
            "Shares"]


def node(folder):
    need_switches_for_node()
    return ["node", "--no-turbo-inlining", SCRIPTS / "shares.js"]


def assert_shares(capture):
    spent = {phase: int(time) for phase, time in map(str.split, capture.run.stdout.splitlines())}
    counts = Counter()
    for stack in capture.query("""SELECT n, complete, json_group_array(function) names
            FROM (SELECT stack_id, count(*) n FROM samples GROUP BY 1) JOIN stacks USING (stack_id)
            JOIN stack_frames USING (stack_id) WHERE language = 'jit' GROUP BY stack_id"""):
        names = {name.replace(":", ".").rpartition(".")[2] for name in json.loads(stack["names"])}
        assert len(names & set(spent)) <= 1, names
        counts.update(dict.fromkeys([*names, "all"], stack["n"]))
        counts["whole"] += stack["n"] * stack["complete"]
    found = sum(counts[phase] for phase in spent)
    assert counts["whole"] >= 0.95 * counts["all"] and found >= 0.75 * counts["all"], counts
    for phase, time in spent.items():
        assert counts[phase] / found == pytest.approx(time / sum(spent.values()), abs=0.05), counts


def hottest_line(capture):
    return capture.query("""SELECT file, line FROM samples JOIN stack_frames USING (stack_id)
        WHERE function GLOB '*Arithmetic' GROUP BY 1, 2 ORDER BY count(*) DESC LIMIT 1""")[0]


def marked_line(name):
    lines = (SCRIPTS / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if "hot line" in line)


def files_of(capture):
    return [path for pid in capture.column("SELECT pid FROM processes")
            for path in (Path(f"/tmp/perf-{pid}.map"), Path(f"/tmp/jit-{pid}.dump"))
            if path.exists() and path.stat().st_mtime >= capture.tool.folder.stat().st_mtime - 60]


@pytest.mark.parametrize("runtime", [mono, dotnet, java, node])
def test_shares(tickscope, runtime):
    need_access("perf")
    command = runtime(tickscope.folder)
    before = set(tickscope.folder.iterdir())
    capture = tickscope.record("--quiet", "--", *command)
    assert_shares(capture)
    assert capture.column("SELECT value FROM metadata WHERE key = 'jit_switch'")
    assert files_of(capture) == [] and set(tickscope.folder.iterdir()) == before | {capture.path}
    assert "Picked up" not in capture.run.stderr
    if runtime is java:
        assert hottest_line(capture) == {"file": "Shares.java", "line": marked_line("Shares.java")}


def test_the_jitdump_that_the_user_asked_node_for_is_read_and_kept(tickscope):
    need_access("perf")
    program, *arguments = node(tickscope.folder)
    capture = tickscope.record("--", program, "--perf-prof", "--perf-prof-unwinding-info",
                               "--interpreted-frames-native-stack", *arguments)
    assert_shares(capture)
    assert hottest_line(capture) == {"file": str(SCRIPTS / "shares.js"),
                                     "line": marked_line("shares.js")}
    assert capture.column("SELECT value FROM metadata WHERE key = 'jit_switch'") == []
    assert len(list(tickscope.folder.glob("jit-*.dump"))) == 1


def test_the_maps_of_children_are_removed_too(tickscope):
    need_access("perf")
    capture = tickscope.record("--jit", "node", "--", "sh", "-c",
                               "node -p process.pid; node -p process.pid")
    assert len(capture.run.stdout.split()) == 2 and files_of(capture) == []


@pytest.mark.parametrize("own", [{}, {"NODE_OPTIONS": '--title="a b" --no-warnings'}])
def test_a_script_for_node_has_a_private_map_and_its_own_variables(tickscope, own):
    need_switches_for_node()
    script = tickscope.folder / "title"
    script.write_text("""#!/usr/bin/env node
        const { mode } = require('fs').statSync(`/tmp/perf-${process.pid}.map`);
        console.log((mode & 0o777).toString(8), process.env.NODE_OPTIONS);""")
    script.chmod(0o755)
    capture = tickscope.record("--", script, env={"PATH": os.environ["PATH"]} | own)
    assert capture.run.stdout == f"600 {own.get('NODE_OPTIONS', 'undefined')}\n"


@pytest.mark.parametrize("parent", [
    ("sh", "-c", "./start # node"),
    ("node", "-e", "child_process.execSync('./start', {stdio: 'inherit'})")], ids=["sh", "node"])
def test_a_node_that_the_title_starts_without_a_writable_tmp_survives(tickscope, parent):
    need_root("for a mount namespace")
    start = tickscope.folder / "start"
    start.write_text("#!/bin/sh\n"
                     "unshare --mount sh -c 'mount -t tmpfs -o ro none /tmp; cd /; node -p 6*7'")
    start.chmod(0o755)
    assert tickscope.record("--", *parent).run.stdout == "42\n"


def test_node_survives_maps_that_it_cannot_replace():
    need_root("for a /tmp and pids of its own")
    assert subprocess.check_output([*OWN_PID_NAMESPACE, "bash", "-ec", """
        mount --bind "$0" /mnt; mount -t tmpfs none /tmp; cd /tmp; mkdir perf-{1..300}.map
        /mnt/bin/tickscope record --scope tree -- node -p 6*7""", PREFIX]) == b"42\n"


def test_a_worker_starts_after_node_has_given_up_root(tickscope):
    need_root("to become another user")
    private = shutil.copytree(PREFIX, tickscope.folder / "private", symlinks=True)
    private.chmod(0o700)
    assert subprocess.check_output(
        [private / "bin/tickscope", "record", "--scope", "tree", "--", "node", "-e",
         "process.setuid(65534); new worker_threads.Worker('console.log(42)', {eval: true})"],
        cwd=tickscope.folder) == b"42\n"


def test_node_starts_from_a_snapshot(tickscope):
    (tickscope.folder / "main.js").write_text(
        "require('v8').startupSnapshot.setDeserializeMainFunction(() => console.log(42))")
    subprocess.run(["node", "--build-snapshot", "main.js"], cwd=tickscope.folder, check=True)
    assert tickscope.record("--", "node", "--snapshot-blob", "snapshot.blob").run.stdout == "42\n"


def test_a_regular_expression_takes_no_functions_name_and_its_text_is_not_stored(tickscope):
    need_switches_for_node()
    need_access("perf")
    capture = tickscope.record("--", "node", "--expose-gc", SCRIPTS / "expressions.js")
    callees = Counter(capture.column("""SELECT leaf.function FROM samples
        JOIN stack_frames leaf USING (stack_id) JOIN stack_frames caller USING (stack_id)
        WHERE leaf.depth = 0 AND leaf.module = '[jit]' AND caller.function = 'Match'"""))
    assert callees["RegExp"] >= 0.9 * callees.total() > 0, callees
    assert capture.query("SELECT * FROM stack_frames WHERE function GLOB '*secret*'") == []


def test_an_attach_says_what_to_set_and_a_later_map_names_the_jvms_code(tickscope):
    need_access("perf")
    title = tickscope.spawn(*java(tickscope.folder), "endless")
    title.stdout.readline()
    capture = tickscope.record("--pid", title.pid, "--duration", "1s")
    assert f"jcmd {title.pid} Compiler.perfmap" in capture.run.stderr
    try:
        subprocess.run(["jcmd", str(title.pid), "Compiler.perfmap"], check=True)
        tickscope.run("symbols", capture.path)
    finally:
        Path(f"/tmp/perf-{title.pid}.map").unlink(missing_ok=True)
    assert "Shares.Arithmetic" in capture.column("SELECT DISTINCT function FROM stack_frames")


def test_explain_names_the_method_of_a_hitch_under_mono(tickscope):
    need_access("perf")
    capture = tickscope.record("--", *mono(tickscope.folder, "Hitch.cs"),
                               env=os.environ | {"LD_LIBRARY_PATH": str(PREFIX / "lib")})
    assert "PlanRoutes" in tickscope.run("explain", capture.path, "--event", "Frame 40").stdout
