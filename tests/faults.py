"""Harms a recording at a random moment, and checks the title, the recorder and the file.

    python3 tests/faults.py COUNT [FIRST_SEED]

A seed chooses the kind of capture, the fault, and the moment. Any 48 in a row have every pair.
"""

import contextlib
import ctypes
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import vulkan
from harness import PATIENCE_S, TOOL, Builder, Capture, Tickscope, wait_until

PR_SET_CHILD_SUBREAPER = 36
KINDS = {"timing": ("--file-io",),
         "tracked": ("--track", "fibonacci", "--bracket", "step"),
         "summary": ("--type", "summary"),
         "callgraph": ("--function", "play_level"),
         "instructions": ("--type", "instructions", "--function", "play_level"),
         "memory": ("--memory",),
         "gpu": ("--gpu", "--gpu-memory"),
         "flight": ("--ring", "200ms")}
SMALL_DISK = """mkdir small; mount -t tmpfs -o size=$0k none small; "$@"; status=$?
                cp small/* . 2>/dev/null; exit $status"""


def children_of(pid):
    with contextlib.suppress(OSError):
        return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
                for child in path.read_text().split()]
    return []


def kill_child(parent, name):
    """Through a descriptor that is checked once it is open, so that no other process is hit."""
    for child in children_of(parent):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            handle = os.pidfd_open(child)
            stack.callback(os.close, handle)
            if (Path(f"/proc/{child}/comm").read_text().startswith(name)
                    and child in children_of(parent)):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
                return True
    return False


class Trial:
    def __init__(self, seed, tool, build):
        self.random = random.Random(seed)
        self.tool = tool
        self.kind = list(KINDS)[seed % len(KINDS)]
        self.fault = FAULTS[(seed + seed // 24) % len(FAULTS)]
        self.attaches = self.random.random() < 0.4 and self.kind != "gpu"
        self.program = build("fault_title.c", "-O1", *(
            ("-DWITH_GPU", "-lvulkan") if self.kind == "gpu" else ()), runtime=True)
        self.environment = vulkan.environment(build, "lavapipe") if self.kind == "gpu" else None
        self.capture = Capture(tool, tool.folder / "x.tks")

    def __str__(self):
        return f"{self.fault.__name__}, {self.kind}, by {'attach' if self.attaches else 'launch'}"

    def start(self, *prefix, output="x.tks"):
        """`title` has the title's input and output, and `recorder` all complaints."""
        target = ("--", self.program)
        if self.attaches:
            self.title = self.tool.spawn(self.program)
            target = ("--pid", self.title.stdout.readline().split()[1])
        self.recorder = self.tool.spawn(*prefix, TOOL, "record", "--scope", "tree", "-o", output,
                                        *KINDS[self.kind], *target, env=self.environment)
        if not self.attaches:
            self.title = self.recorder

    def wait_for_hooks(self):
        """Returns once the title runs, with whatever the recorder puts into it."""
        if self.attaches:
            maps = Path(f"/proc/{self.title.pid}/maps")
            wait_until(lambda: "memfd:tickscope" in maps.read_text()
                       or self.recorder.poll() is not None, "the recorder to attach")
        else:
            assert self.title.stdout.readline().startswith("started"), self.recorder.stderr.read()

    def pause(self):
        """Half of all faults come while the capture is being set up."""
        if self.random.random() < 0.5:
            self.wait_for_hooks()
        time.sleep(self.random.choice([0.02, 0.2, 0.7]) * self.random.random())

    def finish(self, *statuses):
        """Ends the title's input. Returns its count of frames, if it came to its end."""
        output, self.complaints = self.title.communicate(timeout=PATIENCE_S)
        if self.attaches:
            self.complaints += self.recorder.communicate(timeout=PATIENCE_S)[1]
        assert self.recorder.returncode in statuses, (self.recorder.returncode, self.complaints)
        assert all(line.startswith(("tickscope: ", "tickscope-helper: "))
                   for line in self.complaints.splitlines()), self.complaints
        assert self.recorder.returncode not in (124, 125) or self.complaints
        return int(output.split()[-1]) if "frames" in output else None

    def check_file(self, *allowed_words):
        if self.capture.path.exists():
            complaints = self.tool.run("report", self.capture.path).stderr
            assert not complaints or any(word in complaints for word in allowed_words), complaints

    def frames(self):
        return self.capture.column("SELECT CAST(substr(name, 7) AS INTEGER) FROM events "
                                   "WHERE format = 'Frame %d' ORDER BY start")


def kill_the_recorder(trial):
    trial.start()
    trial.pause()
    children = children_of(trial.recorder.pid)
    trial.recorder.kill()
    has_ended = trial.finish(-signal.SIGKILL, 0)
    statuses = set()
    for child in children:
        with contextlib.suppress(ChildProcessError):
            is_title = Path(f"/proc/{child}/comm").exists() and \
                "fault_title" in Path(f"/proc/{child}/comm").read_text()
            status = os.waitpid(child, 0)[1]
            statuses |= {status} if is_title else set()
    assert statuses <= {0}, f"the title ended with the wait status {statuses}"
    assert has_ended or not (trial.attaches or statuses)
    trial.check_file("unfinished")
    if trial.kind == "timing" and trial.capture.path.exists():
        frames = trial.frames()
        assert not frames or frames == list(range(frames[0], frames[-1] + 1))


def kill_the_helper(trial):
    trial.start()
    deadline = time.monotonic() + 0.5
    time.sleep(0.1 * trial.random.random())
    while not kill_child(trial.recorder.pid, "tickscope-help") and time.monotonic() < deadline:
        time.sleep(0.005)
    assert trial.finish(0, 124, 125) or (trial.recorder.returncode == 125 and not trial.attaches)
    trial.check_file()


def kill_the_title(trial):
    trial.start()
    trial.pause()
    if trial.attaches:
        trial.title.kill()
    else:
        wait_until(lambda: kill_child(trial.recorder.pid, "fault_title"), "the title")
    trial.finish(0 if trial.attaches else 128 + signal.SIGKILL, 124, 125)
    trial.check_file()


def stop_the_recorder(trial):
    trial.start()
    trial.pause()
    for _ in range(3):
        for number in signal.SIGSTOP, signal.SIGCONT:
            trial.recorder.send_signal(number)
            time.sleep(0.3 * trial.random.random())
    if trial.attaches:
        trial.wait_for_hooks()
    frame_count = trial.finish(0, 124)
    assert frame_count
    trial.check_file()
    if trial.kind in ("timing", "tracked", "memory", "gpu") and not trial.attaches:
        assert trial.frames() == list(range(frame_count))


def fill_the_disk(trial):
    trial.start("unshare", "--mount", "sh", "-c", SMALL_DISK, trial.random.choice([4, 8, 12]),
                output="small/x.tks")
    trial.wait_for_hooks()
    time.sleep(0.5 + trial.random.random())
    assert trial.finish(0, 124, 125)
    assert trial.recorder.returncode != 125 or "No space left" in trial.complaints, trial.complaints
    trial.check_file("unfinished")


def scribble(trial):
    """The title may die of its own scribbling, or never end. The recorder must do neither."""
    trial.start()
    trial.wait_for_hooks()
    for _ in range(3):
        time.sleep(0.15 * trial.random.random())
        with contextlib.suppress(BrokenPipeError):
            os.write(trial.title.stdin.fileno(), b"%9d" % trial.random.randrange(10**9))
    time.sleep(0.3)
    if trial.attaches:
        trial.title.kill()
    else:
        kill_child(trial.recorder.pid, "fault_title")
    trial.finish(0, 124, 125, *range(129, 160))
    trial.check_file()


FAULTS = [kill_the_recorder, kill_the_helper, kill_the_title, stop_the_recorder, fill_the_disk,
          scribble]


def run_trial(seed, build):
    """Returns what went wrong, if anything."""
    with tempfile.TemporaryDirectory() as folder:
        tool = Tickscope(Path(folder))
        trial = Trial(seed, tool, build)
        try:
            trial.fault(trial)
        except (AssertionError, subprocess.TimeoutExpired) as failure:
            line = failure.__traceback__.tb_next.tb_lineno
            return f"seed {seed} ({trial}), line {line}: {failure}"
        finally:
            tool.end_children()
            while kill_child(os.getpid(), "fault_title"):
                os.wait()
    return None


def main(count, first_seed=0):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # to learn how an orphaned title ends
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        build = Builder(Path(folder))
        for seed in range(first_seed, first_seed + count):
            if failure := run_trial(seed, build):
                print(failure, flush=True)
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
