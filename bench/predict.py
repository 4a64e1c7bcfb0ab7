"""How near `predict` comes to real reruns, beside Coz, and how fast it is."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from common import PREFIX, ROOT, RUNTIME_FLAGS, TOOL, Bench, Word

DEMO = PREFIX / "libexec/tickscope/demo"
DEMO_RATE = 120
FRAME_COUNT = 80
ONE_CORE = ("taskset", "--cpu-list", "0")


@dataclass(frozen=True)
class Change:
    name: str
    options: Sequence[Word]  # of predict
    arguments: Sequence[Word] = ()  # that make the program do it
    prefix: Sequence[Word] = ()


def faster(function: str, percent: int) -> Change:
    return Change(f"{function} {percent}%", ("--faster", f"{function}={percent}%"),
                  (function, percent))


ON_ONE_CORE = Change("one core", ("--cores", 1), prefix=ONE_CORE)
SHAPES = {
    "serial": [faster("simulate", 50)],
    "fork-join": [faster("stream", 60), faster("simulate", 50), ON_ONE_CORE],
    "hidden-join": [faster("simulate", 70), faster("draw", 50)],
    "pool": [faster("simulate", 50)],
    "pipeline": [faster("simulate", 90), faster("stream", 50)],
    "lock": [faster("update_world", 50), faster("simulate", 50),
             Change("no lock", ("--without-lock", "g_world"), ("g_world",))],
    "display": [faster("simulate", 50)],
    "missed-display": [faster("simulate", 50)],
    "sleep": [faster("simulate", 50)],
    "processes": [faster("stream", 50), faster("simulate", 50)],
    "off-path": [faster("stream", 50), faster("simulate", 50)],
}


@dataclass(frozen=True)
class Outcome:
    """Gains in the mean frame, in percent."""

    real: float
    predicted: float
    least: float
    most: float


def mean_row(bench: Bench, capture: Path, *options: Word) -> dict[str, float]:
    rows = json.loads(bench.output(TOOL, "predict", capture, *options, "--format", "json"))
    return dict(rows[0])


def outcome(bench: Bench, capture: Path, options: Sequence[Word], real_left: float) -> Outcome:
    row = mean_row(bench, capture, *options)
    return Outcome(100 * (1 - real_left),
                   *(100 * (1 - row[key] / row["before"]) for key in ("after", "high", "low")))


class Score:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.inside: list[bool] = []
        self.replay_errors: list[float] = []

    def replay(self, capture: Path, *options: Word) -> None:
        rows = json.loads(self.bench.output(TOOL, "predict", capture, *options, "--format", "json"))
        self.replay_errors += [100 * abs(row["after"] / row["before"] - 1) for row in rows]

    def show(self, name: str, rounds: Sequence[Outcome]) -> float:
        """Shows the median of the rounds, and returns its error."""
        real, predicted, least, most = (median(getattr(one, key) for one in rounds)
                                        for key in ("real", "predicted", "least", "most"))
        self.inside.append(least <= real <= most)
        self.bench.show(f"{name:<32}{real:4.0f} {predicted:4.0f} ({least:.0f} to {most:.0f})",
                        abs(predicted - real), "points", at_most=5)
        return float(abs(predicted - real))


def shapes(bench: Bench, score: Score, rounds: int) -> dict[tuple[str, str], tuple[float, float]]:
    """Returns the real gain and the error of each change."""
    program = bench.compile("scalable.c", "scalable", "-fno-optimize-sibling-calls",
                            *RUNTIME_FLAGS)
    capture, other = bench.folder / "before.tks", bench.folder / "after.tks"
    results = {}
    for shape, changes in SHAPES.items():
        outcomes: dict[str, list[Outcome]] = {change.name: [] for change in changes}
        for _ in range(rounds):
            before = float(bench.output(*bench.recorder(capture, "--stacks-for-all"), program,
                                        shape, FRAME_COUNT))
            score.replay(capture)
            for change in changes:
                after = float(bench.output(*bench.recorder(other, "--stacks-for-all"),
                                           *change.prefix, program, shape, FRAME_COUNT,
                                           *change.arguments))
                outcomes[change.name].append(
                    outcome(bench, capture, change.options, after / before))
        for name, all_rounds in outcomes.items():
            results[shape, name] = (median(one.real for one in all_rounds),
                                    score.show(f"{shape}, {name}", all_rounds))
    return results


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


def demo_recorder(bench: Bench, capture: Path) -> Sequence[Word]:
    return (*bench.recorder(capture, "--title", "game", "--stacks-for-all"),
            "env", f"LD_LIBRARY_PATH={PREFIX}/lib")


def demo(bench: Bench, score: Score, rounds: int) -> None:
    slow = build_slow_demo(bench)
    captures = {name: bench.folder / f"{name}.tks" for name in ("slow", "real", "one")}
    outcomes: dict[str, list[Outcome]] = {"rasterise_job 50%": [], "one core": []}
    commands: dict[str, Sequence[Word]] = {"slow": (slow,), "real": (DEMO / "launcher",),
                                           "one": (*ONE_CORE, DEMO / "launcher")}
    for _ in range(rounds):
        means = {}
        for name, words in commands.items():
            bench.output(*demo_recorder(bench, captures[name]), *words, "--frames", DEMO_RATE)
            means[name] = bench.value(captures[name], "SELECT avg(duration) FROM frames")
        score.replay(captures["slow"])
        outcomes["rasterise_job 50%"].append(outcome(
            bench, captures["slow"], ("--faster", "rasterise_job=50%"),
            means["real"] / means["slow"]))
        outcomes["one core"].append(outcome(bench, captures["real"], ON_ONE_CORE.options,
                                            means["one"] / means["real"]))
    for name, all_rounds in outcomes.items():
        score.show(f"the demo, {name}", all_rounds)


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
    outcomes = []
    for _ in range(rounds):
        seconds = {}
        for level, capture in captures.items():
            script = f"TIMEFORMAT=%R; exec 2>&1; time xz -dc text.xz | pigz -p1 -{level} >/dev/null"
            seconds[level] = float(bench.output(*bench.recorder(capture, "--stacks-for-all"),
                                                "bash", "-c", script))
        slow, fast = (samples_in(bench, capture, "deflate") for capture in captures.values())
        saved = 1 - fast / slow
        score.replay(captures[7], "--whole-run")
        outcomes.append(outcome(bench, captures[7],
                                ("--whole-run", "--faster", f"deflate={100 * saved:.1f}%"),
                                seconds[1] / seconds[7]))
    score.show("xz | pigz, level 7 to 1", outcomes)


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


def beside_coz(bench: Bench, results: dict[tuple[str, str], tuple[float, float]]) -> None:
    bench.section("The same beside Coz, which runs the program once more for each question")
    # Coz reads DWARF 4, and follows frame pointers.
    program = bench.compile("scalable.c", "scalable-coz", "-DUSE_COZ", "-gdwarf-4", "-O0",
                            *RUNTIME_FLAGS, "-ldl")
    lines = (ROOT / "bench/programs/scalable.c").read_text().splitlines()
    for shape, function, percent in (("fork-join", "stream", 60), ("hidden-join", "simulate", 70)):
        line = lines.index(f"WORK({function})") + 1
        real, error = results[shape, f"{function} {percent}%"]
        try:
            gain = 100 * (1 - coz_period(bench, program, shape, line, percent)
                          / coz_period(bench, program, shape, line, 0))
        except (RuntimeError, OSError, ZeroDivisionError) as failure:
            bench.skip(f"{shape}: Coz", f"it made no experiment here: {str(failure)[-200:]}")
            continue
        bench.show(f"{shape}: Coz predicts {gain:.0f}, and is off by", abs(gain - real), "points")
        bench.show(f"{shape}: Tickscope is further off by", error - abs(gain - real), "points",
                   at_most=1)


def speed(bench: Bench, score: Score) -> None:
    seconds = 6 if bench.quick else 60
    capture = bench.folder / "minute.tks"
    bench.output(*demo_recorder(bench, capture), DEMO / "launcher", "--frames", seconds * DEMO_RATE)
    score.replay(capture)
    bench.section(f"Predicting from {seconds} s of the demo")
    questions: list[tuple[str, Sequence[Word], int]] = [
        ("one prediction", ("predict", capture, "--faster", "rasterise_job=50%"), 1),
        ("the ranking", ("report", capture, "speedups"), 5)]
    for name, words, limit in questions:
        taken, memory_mb = bench.measure(TOOL, *words)
        bench.show(name, taken, "s", at_most=limit)
        bench.show(f"{name}, peak memory", memory_mb, "MB", at_most=300)


def run(bench: Bench) -> None:
    rounds = 1 if bench.quick else 3
    score = Score(bench)
    bench.section("Gains in percent: of a real rerun, predicted, and the range; then the error")
    results = shapes(bench, score, rounds)
    demo(bench, score, rounds)
    real_program(bench, score, rounds)
    bench.show("inside the range", 100 * sum(score.inside) / len(score.inside), "%", at_least=90)
    beside_coz(bench, results)
    speed(bench, score)
    bench.show("a replay with no change: the worst of any statistic", max(score.replay_errors),
               "%", at_most=1)
