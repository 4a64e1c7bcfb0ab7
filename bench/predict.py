"""How near `predict` comes to real reruns, beside Coz."""

import json
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from common import PREFIX, ROOT, RUNTIME_FLAGS, TOOL, Bench, Word, interleave

DEMO = PREFIX / "libexec/tickscope/demo"
DEMO_RATE = 120
RECORDED_PASSES = 150
RERUN_PASSES = 50
CORES = sorted(os.sched_getaffinity(0))
ONE_CORE: Sequence[Word] = ("taskset", "--cpu-list", CORES[0])
TWO_CORES: Sequence[Word] = ("taskset", "--cpu-list", ",".join(map(str, CORES[:2])))


@dataclass(frozen=True)
class Change:
    name: str
    options: Sequence[Word]  # of predict
    arguments: Sequence[Word] = ()  # that make the program do it
    prefix: Sequence[Word] = ()


def faster(name: str, percent: int) -> Change:
    """An event has the name of its function, with a capital."""
    return Change(f"{name} {percent}%", ("--faster", f"{name}={percent}%"),
                  (f"{name.lower()}={percent}",))


def without(lock: str) -> Change:
    return Change("no lock", ("--without-lock", lock), ("unlocked",))


ON_ONE_CORE = Change("one core", ("--cores", 1), prefix=ONE_CORE)
ON_TWO_CORES = Change("one core to two", ("--cores", 2), prefix=TWO_CORES)
# Each key is a shape, and what follows the number of passes on the program's command line.
SCALABLE = {
    "serial": [faster("simulate", 50)],
    "fork-join": [faster("stream", 60), faster("simulate", 50), ON_ONE_CORE],
    "hidden-join": [faster("simulate", 70), faster("draw", 50)],
    "pool": [faster("simulate", 50)],
    "pipeline": [faster("simulate", 90), faster("stream", 50)],
    "lock": [faster("update_world", 50), faster("simulate", 50), without("g_world")],
    "display": [faster("simulate", 50)],
    "missed-display": [faster("simulate", 50)],
    "sleep": [faster("simulate", 50)],
    "processes": [faster("stream", 50), faster("simulate", 50)],
    "off-path": [faster("stream", 50), faster("simulate", 50)],
}
PRIMITIVES = {
    "barriers frames": [faster("render", 80)],
    "fast-consumer frames": [faster("physics", 70)],
    "fast-producer": [faster("render", 70)],
    "three-stages": [faster("physics", 80)],
    "pipe": [faster("decode", 70)],
    "futures frames": [faster("physics", 70)],
    "openmp frames": [faster("decode", 60), faster("render", 50)],
    "event-loop frames events": [faster("Decode", 75)],
    "event-loop": [ON_TWO_CORES],
    "rwlock": [faster("render", 50), without("g_scene")],
    "short-holds": [faster("encode", 50), without("g_table")],
    "job-pool frames": [faster("decode", 70), ON_ONE_CORE],
    "uneven-pool frames": [faster("decode", 80), faster("encode", 50)],
    "absolute-limiter frames": [faster("physics", 50)],
    "relative-limiter frames": [faster("physics", 50)],
    "double-buffer frames events": [faster("Render", 60)],
    "early-worker frames": [faster("physics", 80)],
    "unjoined-worker frames": [faster("physics", 80)],
    "spin-then-block frames": [faster("decode", 70)],
    "polled-join frames": [faster("decode", 50)],
    "batch": [faster("decode", 70)],
}


@dataclass(frozen=True)
class Outcome:
    """Gains in the mean frame, in percent."""

    real: float
    predicted: float
    least: float
    most: float

    @property
    def error(self) -> float:
        return abs(self.predicted - self.real)


class Score:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.outcomes: dict[str, Outcome] = {}
        self.replay_errors: list[float] = []

    def predict(self, capture: Path, *options: Word) -> list[dict[str, float]]:
        return list(json.loads(self.bench.output(TOOL, "predict", capture, *options, "--format",
                                                 "json")))

    def replay(self, capture: Path, *options: Word) -> None:
        self.replay_errors += [100 * abs(row["after"] / row["before"] - 1)
                               for row in self.predict(capture, *options)]

    def add(self, name: str, capture: Path, options: Sequence[Word], real_left: float) -> None:
        row = self.predict(capture, *options)[0]
        one = Outcome(100 * (1 - real_left), row["gain"], row["least_gain"], row["most_gain"])
        self.outcomes[name] = one
        self.bench.show(
            f"{name:<32}{one.real:4.0f} {one.predicted:4.0f} ({one.least:.0f} to {one.most:.0f})",
            one.error, "points", at_most=5)

    def sum_up(self) -> None:
        outcomes = self.outcomes.values()
        self.bench.section(f"Of these {len(outcomes)} changes")
        self.bench.show("within 5 points", sum(one.error <= 5 for one in outcomes), "changes")
        self.bench.show("the median error", median(one.error for one in outcomes), "points")
        self.bench.show("inside the range",
                        100 * mean(one.least <= one.real <= one.most for one in outcomes), "%",
                        at_least=90)
        self.bench.show("the median width of a range",
                        median(one.most - one.least for one in outcomes), "points")
        self.bench.show("a replay with no change: the worst of any statistic",
                        max(self.replay_errors), "%", at_most=1)


def shapes(bench: Bench, score: Score, rounds: int, program: Path,
           table: Mapping[str, Sequence[Change]]) -> None:
    """A shape is recorded once. The real gain is that between plain runs, each the least of the
    rounds."""
    def timed(*command: Word) -> Callable[[], float]:
        return lambda: float(bench.output(*command))

    capture = bench.folder / "before.tks"
    for key, changes in table.items():
        shape, *flags = key.split()
        cores = ONE_CORE if ON_TWO_CORES in changes else TWO_CORES
        bench.output(*bench.recorder(capture, "--stacks-for-all"), *cores, program, shape,
                     RECORDED_PASSES, *flags)
        score.replay(capture)
        times = interleave(rounds, {
            change.name: timed(*(change.prefix or cores), program, shape, RERUN_PASSES, *flags,
                               *change.arguments)
            for change in (Change("before", ()), *changes)})
        for change in changes:
            score.add(f"{shape}, {change.name}", capture, change.options,
                      min(times[change.name]) / min(times["before"]))


def build_slow_demo(bench: Bench) -> Path:
    """The demo as it would be had it drawn each band twice. Returns its launcher."""
    folder = bench.folder / "slow"
    folder.mkdir()
    for name in ("launcher", "server"):
        shutil.copy(DEMO / name, folder)
    sources = [path for part in ("game", "common")
               for path in (ROOT / "examples" / part).glob("*.c")]
    render = ROOT / "examples/game/render.c"
    text, count = re.subn(r"(?s)(    for \(int y = top; y < top \+ BAND_HEIGHT.*?\n    }\n)",
                          r"for (int pass = 0; pass < 2; pass++) {\n\1}\n", render.read_text(), 1)
    assert count == 1
    (folder / "render.c").write_text(text)
    bench.output("gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}/examples",
                 f"-I{ROOT}/build/examples", "-o", folder / "game", folder / "render.c",
                 *(path for path in sources if path != render), *RUNTIME_FLAGS, "-lm")
    return folder / "launcher"


def demo_recorder(bench: Bench, capture: Path, *options: Word) -> Sequence[Word]:
    return (*bench.recorder(capture, "--title", "game", *(options or ("--stacks-for-all",))),
            "env", f"LD_LIBRARY_PATH={PREFIX}/lib")


def demo(bench: Bench, score: Score, rounds: int) -> None:
    """Only a capture has the demo's frame times, so its reruns are recorded, without stacks."""
    def timed(command: Sequence[Word]) -> Callable[[], float]:
        def trial() -> float:
            rerun = bench.folder / "rerun.tks"
            bench.output(*demo_recorder(bench, rerun, "--sample-rate", 0, "--no-switch-stacks"),
                         *command, "--frames", DEMO_RATE)
            return float(bench.value(rerun, "SELECT avg(duration) FROM frames"))
        return trial

    commands: dict[str, Sequence[Word]] = {"slow": (*TWO_CORES, build_slow_demo(bench)),
                                           "real": (*TWO_CORES, DEMO / "launcher"),
                                           "one": (*ONE_CORE, DEMO / "launcher")}
    times = interleave(rounds, {name: timed(command) for name, command in commands.items()})
    capture = bench.folder / "before.tks"
    for before, after, change in (("slow", "real", faster("rasterise_job", 50)),
                                  ("real", "one", ON_ONE_CORE)):
        bench.output(*demo_recorder(bench, capture), *commands[before], "--frames", DEMO_RATE)
        score.replay(capture)
        score.add(f"the demo, {change.name}", capture, change.options,
                  min(times[after]) / min(times[before]))


def samples_in(bench: Bench, capture: Path, function: str) -> float:
    rows = json.loads(bench.output(TOOL, "report", capture, "functions", "--process", "all",
                                   "--match", function, "--format", "json"))
    return float(sum(row["inclusive"] for row in rows if row["function"] == function))


def real_program(bench: Bench, score: Score, rounds: int) -> None:
    """A lower level makes zlib's deflate faster, by as much as its samples in the rerun say, until
    xz no longer keeps up."""
    text = b"".join(path.read_bytes() for path in sorted((ROOT / "src").rglob("*.[ch]")))
    (bench.folder / "text").write_bytes(text * (24_000_000 // len(text) + 1))
    bench.output("xz", "-0", "--force", "--threads", 1, "text")
    captures = {level: bench.folder / f"level{level}.tks" for level in (7, 1)}
    commands = {level: ("bash", "-c", f"xz -dc text.xz | pigz -p1 -{level} >/dev/null")
                for level in captures}
    for level, capture in captures.items():
        bench.output(*bench.recorder(capture, "--stacks-for-all"), *commands[level])
    slow, fast = (samples_in(bench, capture, "deflate") for capture in captures.values())
    seconds = interleave(rounds, {"before": lambda: bench.measure(*commands[7])[0],
                                  "after": lambda: bench.measure(*commands[1])[0]})
    score.replay(captures[7], "--whole-run")
    score.add("xz | pigz, level 7 to 1", captures[7],
              ("--whole-run", "--faster", f"deflate={100 * (1 - fast / slow):.1f}%"),
              min(seconds["after"]) / min(seconds["before"]))


def coz_period(bench: Bench, program: Path, shape: str, line: int, percent: int) -> float:
    """The time from one frame to the next, less the pauses that stand for the speedup."""
    profile = bench.folder / "profile.coz"
    profile.unlink(missing_ok=True)
    bench.output("coz", "run", "--output", profile, "--source-scope", "%/scalable.c",
                 "--fixed-line", f"scalable.c:{line}", "--fixed-speedup", percent, "---", program,
                 shape, 400)
    text = profile.read_text()
    return (sum(map(float, re.findall(r"experiment\t.*duration=(\d+)", text)))
            / sum(map(float, re.findall(r"throughput-point\t.*delta=(\d+)", text))))


def beside_coz(bench: Bench, score: Score) -> None:
    bench.section("The same beside Coz, which runs the program once more for each question")
    # Coz reads DWARF 4, and follows frame pointers.
    program = bench.compile("scalable.c", "scalable-coz", "-DUSE_COZ", "-gdwarf-4", "-O0",
                            *RUNTIME_FLAGS, "-ldl")
    lines = (ROOT / "bench/programs/scalable.c").read_text().splitlines()
    for shape, function, percent in (("fork-join", "stream", 60), ("hidden-join", "simulate", 70)):
        line = lines.index(f"WORK({function})") + 1
        ours = score.outcomes[f"{shape}, {function} {percent}%"]
        try:
            gain = 100 * (1 - coz_period(bench, program, shape, line, percent)
                          / coz_period(bench, program, shape, line, 0))
        except (RuntimeError, OSError, ZeroDivisionError) as failure:
            bench.skip(f"{shape}: Coz", f"it made no experiment here: {str(failure)[-200:]}")
            continue
        error = abs(gain - ours.real)
        bench.show(f"{shape}: Coz predicts {gain:.0f}, and is off by", error, "points")
        bench.show(f"{shape}: Tickscope is further off by", ours.error - error, "points", at_most=1)


def run(bench: Bench) -> None:
    rounds = 1 if bench.quick else 3
    score = Score(bench)
    flags = ("-fno-optimize-sibling-calls", *RUNTIME_FLAGS)
    scalable = bench.compile("scalable.c", "scalable", *flags)
    primitives = bench.compile("primitives.cpp", "primitives", "-std=c++20", "-fopenmp", *flags)
    bench.section("Gains in percent: of a real rerun, predicted, and the range; then the error")
    shapes(bench, score, rounds, scalable, SCALABLE)
    shapes(bench, score, rounds, primitives, PRIMITIVES)
    demo(bench, score, rounds)
    real_program(bench, score, rounds)
    score.sum_up()
    beside_coz(bench, score)
