"""A default launch names the code of Mono, .NET, the JVM and node, and leaves no file behind."""

import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import OWN_PID_NAMESPACE, PREFIX, TOOL, need_access, need_root, wait_until
from real_programs import INPUTS

SCRIPTS = INPUTS / "scripts"


def mono(folder, source="Shares.cs"):
    subprocess.run(["mcs", "-optimize", f"-out:{folder}/title.exe", SCRIPTS / source], check=True)
    return ["mono", "title.exe"]


def dotnet(folder, source="Shares.cs"):
    if not shutil.which("dotnet"):
        pytest.skip("dotnet is not installed; scripts/test-real takes it from conda-forge")
    mono(folder, source)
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


NODE_WAITS = "-e 'console.log(1); process.stdin.resume()'"


@pytest.mark.parametrize("runtime, child, file", [
    (node, f"node --perf-basic-prof {NODE_WAITS}", "perf-{}.map"),
    (node, f"env NODE_OPTIONS=--perf-basic-prof node {NODE_WAITS}", "perf-{}.map"),
    (node, f"node --env-file own.env {NODE_WAITS}", "perf-{}.map"),
    (mono, "mono --jitmap title.exe", "perf-{}.map"),
    (mono, "env MONO_ENV_OPTIONS=--jitmap mono title.exe", "perf-{}.map"),
    (dotnet, "env DOTNET_PerfMapEnabled=2 dotnet title.exe", "jit-{}.dump")],
    # The id is in the environment, where a switch would be taken for the user's.
    ids=["node argument", "node variable", "node file", "mono argument", "mono variable", "dotnet"])
def test_the_file_that_the_title_asked_a_child_for_is_kept(tickscope, runtime, child, file):
    need_access("perf")
    if runtime is not node:
        runtime(tickscope.folder, "Waits.cs")
    (tickscope.folder / "own.env").write_text("NODE_OPTIONS=--perf-basic-prof\n")
    (tickscope.folder / "child.sh").write_text(f"echo $$; exec {child}")
    recorder, capture = tickscope.start_recording("--jit", runtime.__name__, "--", "sh", "child.sh")
    path = Path("/tmp", file.format(int(recorder.stdout.readline())))
    assert recorder.stdout.readline()
    recorder.communicate()
    assert path.exists()
    path.unlink()
    assert capture.column("SELECT value FROM metadata WHERE key = 'jit_switch'")


@pytest.mark.parametrize("runtime, child", [(node, f"node {NODE_WAITS}"), (mono, "mono title.exe")])
def test_a_child_that_started_during_the_delay_leaves_no_map(tickscope, runtime, child):
    need_access("perf")
    mono(tickscope.folder, "Waits.cs")
    path = tickscope.new_path()
    recorder = tickscope.spawn(TOOL, "record", "--scope", "tree", "-o", path, "--delay", "1s",
                               "--jit", runtime.__name__, "--", "sh", "-c",
                               f"(read pid rest </proc/self/stat; echo $pid; exec {child}); true")
    file = Path(f"/tmp/perf-{int(recorder.stdout.readline())}.map")
    assert recorder.stdout.readline() and file.exists()
    wait_until(path.exists, "the capture to begin")
    recorder.communicate()
    assert not file.exists()


@pytest.mark.parametrize("command", ["node -p process.pid", "sh child.sh"])
def test_a_title_that_exits_during_the_delay_leaves_no_map(tickscope, command):
    # The child lives until the recorder, which is its shell's parent, has opened its /tmp.
    (tickscope.folder / "child.sh").write_text("""
        node -e 'setInterval(() => 0, 1000)' & echo $!
        for turn in $(seq 300); do
            ls -l /proc/$PPID/fd | grep -q ' /tmp$' && [ -s /tmp/perf-$!.map ] && break
            sleep 0.1
        done
        kill $!; wait""")
    need_access("perf")
    run = tickscope.record("--delay", "10min", "--jit", "node", "--", *command.split(),
                           status=124).run
    assert not Path(f"/tmp/perf-{int(run.stdout)}.map").exists()


@pytest.mark.parametrize("own", [{}, {"NODE_OPTIONS": '--title="a b" --no-warnings',
                                      "LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verbosity=0"}])
def test_a_script_for_node_has_a_private_map_and_its_own_variables(tickscope, own):
    script = tickscope.folder / "title"
    script.write_text("""#!/usr/bin/env node
        const { mode } = require('fs').statSync(`/tmp/perf-${process.pid}.map`);
        console.log(JSON.stringify([mode & 0o777, process.env]));""")
    script.chmod(0o755)
    given = {"PATH": os.environ["PATH"]} | own
    plain = json.loads(tickscope.record("--jit", "none", "--", "node", "-p",
                                        "JSON.stringify(process.env)", env=given).run.stdout)
    mode, variables = json.loads(tickscope.record("--", script, env=given).run.stdout)
    assert mode == 0o600 and variables.keys() == plain.keys()
    assert {name: variables[name] for name in given} == given


@pytest.mark.parametrize("own, logs", [((), 0), (("--prof",), 2)])
def test_node_leaves_a_log_only_if_the_user_asked_for_one(tickscope, own, logs):
    (tickscope.folder / "main.js").write_text(
        "new (require('worker_threads').Worker)('console.log(42)', {eval: true})")
    assert tickscope.record("--", "node", *own, "main.js", "--log").run.stdout == "42\n"
    assert [bool(log.stat().st_size) for log in tickscope.folder.glob("*.log")] == [True] * logs


def test_node_keeps_the_options_of_its_env_file(tickscope):
    (tickscope.folder / "own.env").write_text("NODE_OPTIONS=--title=from-file\n")
    capture = tickscope.record("--", "node", "--env-file=own.env", "-p", "process.title")
    assert capture.run.stdout == "from-file\n"


@pytest.mark.parametrize("options", [(), ("--jit", "node")])
def test_node_names_its_code_under_its_permission_model(tickscope, options):
    need_access("perf")
    program, *arguments = node(tickscope.folder)
    known = subprocess.check_output([program, "--help"], text=True)
    flag = "--permission" if " --permission" in known else "--experimental-permission"
    if flag not in known:
        pytest.skip("this node has no permission model")
    capture = tickscope.record(*options, "--", program, flag, "--allow-fs-read=*", *arguments)
    assert "Arithmetic" in capture.column("SELECT DISTINCT function FROM stack_frames")


@pytest.mark.parametrize("sandbox", ["mount -t tmpfs -o ro none /tmp",
                                     f"mount -t tmpfs none {PREFIX}/lib"], ids=["tmp", "lib"])
@pytest.mark.parametrize("runtime", [java, node])
def test_a_runtime_in_a_sandbox_survives_and_the_capture_says_what_it_needs(tickscope, runtime,
                                                                            sandbox):
    need_root("for a mount namespace")
    need_access("perf")
    program, *arguments = runtime(tickscope.folder)
    (tickscope.folder / "shares.js").write_text((SCRIPTS / "shares.js").read_text())
    words = ["shares.js"] if runtime is node else ["-cp", "/mnt", *arguments]
    # The folder and the product may lie in /tmp themselves.
    prefix = shutil.copytree(PREFIX / "lib", tickscope.folder / "lib", symlinks=True)
    capture = tickscope.record(
        "--jit", program, "--", "unshare", "--mount", "sh", "-ec",
        f"mount --bind . /mnt; cd /mnt; {sandbox}; "
        + (f"export LD_PRELOAD=/mnt/{prefix.name}/${{LD_PRELOAD##*/}}; "
           if "/tmp" in sandbox.split() and runtime is node else "")
        + f"exec {program} {' '.join(words)}")
    assert "Arithmetic" in capture.run.stdout
    assert "to take its switches, it must" in capture.run.stderr


def test_a_jvm_behind_a_script_names_its_code_and_keeps_its_own_options(tickscope):
    need_access("perf")
    capture = tickscope.record("--jit", "java", "--", "env", *java(tickscope.folder),
                               env=os.environ | {"JAVA_TOOL_OPTIONS": "-Down=1"})
    assert_shares(capture)
    assert " -Down=1\n" in capture.run.stderr and files_of(capture) == []


@pytest.mark.parametrize("way", ["argument", "file", "variable"])
@pytest.mark.parametrize("options", [("--",), ("--jit", "java", "--", "env")], ids=" ".join)
def test_a_jvm_that_writes_an_archive_of_classes_starts(tickscope, options, way):
    option = "-XX:ArchiveClassesAtExit=own.jsa"
    (tickscope.folder / "options").write_text(option)
    words = {"argument": [option], "file": ["@options"], "variable": []}[way]
    variables = {"JDK_JAVA_OPTIONS": "-Xss1m @options"} if way == "variable" else {}
    tickscope.record(*options, "java", *words, "-version", env=os.environ | variables)
    assert (tickscope.folder / "own.jsa").exists()


def test_names_with_spaces_are_whole_and_a_modules_text_is_not_stored(tickscope):
    need_access("perf")
    (tickscope.folder / "my routes.mjs").write_text("""
        const spin = 'for (const end = Date.now() + 200; Date.now() < end;);';
        const {inside} = await import(
            `data:text/javascript,const key = "secret"; export function inside() {${spin}}`);
        ({'GET /users'() { inside(); }})['GET /users']();""")
    capture = tickscope.record("--", "node", "my routes.mjs")
    files = {row["function"]: row["file"] for row in capture.query(
        "SELECT DISTINCT function, file FROM stack_frames WHERE language = 'jit'")}
    assert files["GET /users"].endswith("routes.mjs") and files["GET /users"].count("users") == 0
    assert files["inside"] == "data:text/javascript" and "secret" not in json.dumps(files)


def test_the_map_of_a_runtime_with_pids_of_its_own_is_removed():
    need_root("for a /tmp and pids of its own")
    assert subprocess.check_output([*OWN_PID_NAMESPACE, "bash", "-ec", """
        mount --bind "$0" /mnt; mount -t tmpfs none /tmp; cd /tmp
        /mnt/bin/tickscope record --scope tree --jit node --title node -o c.tks -- unshare -pf \\
            --mount-proc node -e 'for (const end = Date.now() + 1000; Date.now() < end;);'
        ls""", PREFIX]) == b"c.tks\n"


def test_mono_survives_a_limit_on_the_size_of_files(tickscope):
    need_access("perf")
    capture = tickscope.record("--", "sh", "-c",
                               f"ulimit -f 8; exec {' '.join(mono(tickscope.folder))}")
    assert "Arithmetic" in capture.run.stdout and 'no "ulimit -f"' in capture.run.stderr


def test_node_survives_maps_that_it_cannot_replace():
    need_root("for a /tmp and pids of its own")
    assert subprocess.check_output([*OWN_PID_NAMESPACE, "bash", "-ec", """
        mount --bind "$0" /mnt; mount -t tmpfs none /tmp; cd /tmp; mkdir perf-{1..300}.map
        /mnt/bin/tickscope record --scope tree --jit node -- node -p 6*7""", PREFIX]) == b"42\n"


def test_a_worker_starts_after_node_has_given_up_root(tickscope):
    need_root("to become another user")
    private = shutil.copytree(PREFIX, tickscope.folder / "private", symlinks=True)
    private.chmod(0o700)
    assert subprocess.check_output(
        [private / "bin/tickscope", "record", "--scope", "tree", "--jit", "node", "--", "node",
         "-e", "process.setuid(65534); new worker_threads.Worker('console.log(42)', {eval: true})"],
        cwd=tickscope.folder) == b"42\n"


@pytest.mark.parametrize("options", [(), ("--jit", "node")])
def test_node_starts_from_a_snapshot(tickscope, options):
    (tickscope.folder / "main.js").write_text(
        "require('v8').startupSnapshot.setDeserializeMainFunction(() => console.log(42))")
    subprocess.run(["node", "--build-snapshot", "main.js"], cwd=tickscope.folder, check=True)
    capture = tickscope.record(*options, "--", "node", "--snapshot-blob", "snapshot.blob")
    assert capture.run.stdout == "42\n"


def test_a_regular_expression_takes_no_functions_name_and_its_text_is_not_stored(tickscope):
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
