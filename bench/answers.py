"""How fast `explain`, `hitches` and `import` are, and how often `compare` is right."""

import subprocess
from pathlib import Path

from common import BUILT, RUNTIME_FLAGS, TOOL, Bench, Word

FRAME_RATE = 144
FRAME_COUNT_IN_TEN_MINUTES = 600 * FRAME_RATE
EVENTS_PER_FRAME = 1000


def explain(bench: Bench) -> None:
    frame_count = FRAME_COUNT_IN_TEN_MINUTES // (10 if bench.quick else 1)
    capture = bench.folder / "long.tks"
    bench.output(BUILT / "generate_capture", capture, frame_count * EVENTS_PER_FRAME, 8,
                 EVENTS_PER_FRAME, FRAME_RATE)
    minutes = bench.value(capture, "SELECT capture_end() - capture_start()") / 60e9
    bench.section(f"explain, on {minutes:.0f} minutes at {FRAME_RATE} frames a second, "
                  f"of {EVENTS_PER_FRAME} events each")
    commands: dict[str, tuple[Word, ...]] = {
        "the slowest frame": ("explain", capture),
        "a chosen one": ("explain", capture, "--event", "Frame 1333"),
        "50 hitches": ("report", capture, "hitches", "--limit", "50")}
    for name, words in commands.items():
        seconds, memory_mb = min(bench.measure(TOOL, *words) for _ in range(3))
        bench.show(name, seconds, "s", at_most=1)
        bench.show(f"{name}, peak memory", memory_mb, "MB", at_most=300)
    capture.unlink()


def write_trace(path: Path, size_bytes: int) -> None:
    """Children come before their parents, as tools write them; one thread has begins and ends."""
    def line(phase: str, name: str, tid: int, at: int, rest: str = "") -> str:
        return (f'{{"name":"{name}","cat":"engine","ph":"{phase}","pid":4121,"tid":{4121 + tid},'
                f'"ts":@{at:05}.{at % 997:03}{rest}}},\n')

    lines = []
    for step in range(0, 90_000, 100):
        for tid in range(3):
            lines += [line("X", f"Job::Run{step % 7}", tid, step + 10, ',"dur":41.250,"args":{}'),
                      line("X", "Update", tid, step, ',"dur":90.125,"args":{"count":12}')]
        lines += [line("B", "Stream", 3, step), line("E", "Stream", 3, step + 50)]
    block = "".join(lines).encode()
    with path.open("wb") as trace:
        trace.write(b"[")
        for number in range(size_bytes // len(block)):
            trace.write(block.replace(b"@", b"%d" % (number + 1)))


def import_trace(bench: Bench) -> None:
    trace, capture = bench.folder / "trace.json", bench.folder / "imported.tks"
    write_trace(trace, 200_000_000 if bench.quick else 2_000_000_000)
    size_mb = trace.stat().st_size / 1e6
    bench.section(f"import, of {size_mb:,.0f} MB of JSON")
    seconds, memory_mb = bench.measure(TOOL, "import", trace, "-o", capture)
    bench.show("speed", size_mb / seconds, "MB/s", at_least=100)
    bench.show("floor: counting its words with wc", size_mb / bench.measure(
        "wc", "-w", trace)[0], "MB/s")
    bench.show("peak memory", memory_mb, "MB", at_most=500)
    trace.unlink()
    capture.unlink()


def compare(bench: Bench) -> None:
    program = bench.compile("frame_loop.c", "frame_loop", *RUNTIME_FLAGS)

    def record(number: int, percent: int) -> Path:
        capture = bench.folder / f"run{number}-{percent}.tks"
        bench.output(*bench.recorder(capture, "--sample-rate", "0"), program, percent)
        return capture

    def fails(left: Path, right: Path) -> bool:
        return subprocess.run([TOOL, "compare", left, right, "--fail-over", "5%"],
                              capture_output=True).returncode != 0

    count = 5 if bench.quick else 20
    alarms = found = 0
    for number in range(count):
        before = record(number, 100)
        alarms += fails(before, record(number + count, 100))
        found += fails(before, record(number, 110))
    bench.section(f"compare --fail-over 5%, on {count} pairs of single recorded runs")
    bench.show("alarms when nothing changed", alarms, "", at_most=1)
    bench.show("10% regressions found", found, "", at_least=count - 1)


def run(bench: Bench) -> None:
    explain(bench)
    import_trace(bench)
    compare(bench)
