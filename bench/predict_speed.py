"""The time and the memory of a prediction from a minute of the demo."""

from collections.abc import Sequence

from common import TOOL, Bench, Word
from predict import DEMO, DEMO_RATE, demo_recorder


def run(bench: Bench) -> None:
    seconds = 6 if bench.quick else 60
    capture = bench.folder / "minute.tks"
    bench.output(*demo_recorder(bench, capture), DEMO / "launcher", "--frames", seconds * DEMO_RATE)
    bench.section(f"Predicting from {seconds} s of the demo")
    questions: list[tuple[str, Sequence[Word], int]] = [
        ("one prediction", ("predict", capture, "--faster", "rasterise_job=50%"), 1),
        ("the ranking", ("report", capture, "speedups"), 5)]
    for name, words, limit in questions:
        taken, memory_mb = bench.measure(TOOL, *words)
        bench.show(name, taken, "s", at_most=limit)
        bench.show(f"{name}, peak memory", memory_mb, "MB", at_most=300)
