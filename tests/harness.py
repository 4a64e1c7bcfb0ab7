"""Runs the installed product, and builds the small programs that it is tested on."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from machine import ACCESS_LEVELS, access_level

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(os.environ.get("TICKSCOPE_PREFIX", ROOT / "build/install"))
TOOL = PREFIX / "bin/tickscope"
RUNTIME_FLAGS = ("-DUSE_PIX", f"-I{PREFIX}/include", f"-L{PREFIX}/lib", "-ltickscope",
                 f"-Wl,-rpath,{PREFIX}/lib")
# A prefix for commands whose captures are not limited to one tree of processes.
OWN_PID_NAMESPACE = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
PATIENCE_S = 120


def wait_until(condition, what, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def need_access(level):
    if ACCESS_LEVELS.index(access_level()) < ACCESS_LEVELS.index(level):
        pytest.skip(f"needs {level} access, and this user has {access_level()}; run as root")


def need_root(why):
    if os.geteuid() != 0:
        pytest.skip(f"needs root {why}")


def source_path(name):
    """The file of that name in the folders of tests/programs."""
    (path,) = (ROOT / "tests/programs").rglob(name)
    return path


class Capture:
    def __init__(self, tool, path, run=None):
        self.tool = tool
        self.path = path
        self.run = run  # the finished `record`, with the title's stdout

    def query(self, sql):
        return json.loads(self.tool.run("query", self.path, sql, "--format", "json").stdout)

    def column(self, sql):
        return [next(iter(row.values())) for row in self.query(sql)]

    def value(self, sql):
        (value,) = self.column(sql)
        return value

    def report(self, *arguments):
        return json.loads(self.tool.run("report", self.path, *arguments, "--format", "json").stdout)


class Tickscope:
    def __init__(self, folder):
        self.folder = folder
        self.children = []
        self.capture_count = 0

    def run(self, *arguments, status=0, prefix=(), **options):
        """Runs a command to its end, and checks its exit status unless that is None."""
        run = subprocess.run([*prefix, TOOL, *map(str, arguments)], capture_output=True, text=True,
                             cwd=self.folder, timeout=PATIENCE_S, **options)
        assert status is None or run.returncode == status, run.stderr
        return run

    def spawn(self, *command, **options):
        """Starts a process with pipes. It is ended with the test."""
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        child = subprocess.Popen(list(map(str, command)), text=True, cwd=self.folder,
                                 **(pipes | options))
        self.children.append(child)
        return child

    def end_children(self):
        for child in self.children:
            child.kill()
            child.wait()

    def new_path(self):
        self.capture_count += 1
        return self.folder / f"capture{self.capture_count}.tks"

    def record(self, *arguments, **options):
        """record("--duration", "1s", "--", program), always limited to the title's tree."""
        path = self.new_path()
        run = self.run("record", "--scope", "tree", "-o", path, *arguments, **options)
        return Capture(self, path, run)

    def record_with_peak_memory(self, *arguments):
        """Returns the capture, and the recorder's peak in MiB. The figure that wait4 gives for a
        child of this process would be at least this process's own."""
        capture = self.record(*arguments, prefix=("time", "--format", "%M", "--output", "peak"))
        return capture, int((self.folder / "peak").read_text()) / 1024

    def start_recording(self, *arguments, prefix=(), **options):
        """Returns the recorder and its capture, once recording has begun."""
        path = self.new_path()
        recorder = self.spawn(*prefix, TOOL, "record", "--scope", "tree", "-o", path, *arguments,
                              **options)
        wait_until(lambda: path.exists() or recorder.poll() is not None, "the capture to begin")
        assert path.exists(), recorder.stderr.read()
        return recorder, Capture(self, path)


class Builder:
    def __init__(self, folder):
        self.folder = folder
        self.built = {}

    def __call__(self, source, *flags, compiler=None, runtime=False):
        compiler = compiler or ("g++" if source.endswith(".cpp") else "gcc")
        key = (source, flags, compiler, runtime)
        if key not in self.built:
            program = self.folder / str(len(self.built)) / Path(source).stem
            program.parent.mkdir(exist_ok=True)
            subprocess.run([compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-o", program,
                            source_path(source), *flags,
                            *(RUNTIME_FLAGS if runtime else ())], check=True)
            self.built[key] = program
        return self.built[key]
