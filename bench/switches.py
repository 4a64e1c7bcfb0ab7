"""What a storm of context switches costs the title, and whether all of it is recorded."""

import shutil
from statistics import median

from common import Bench, Trials, Word, interleave

SWITCHES = 200_000


def run(bench: Bench) -> None:
    bench.section(f"Pipe ping-pong, {SWITCHES:,} switches on one core")
    program = bench.compile("ping_pong.c", "ping_pong")
    capture = bench.folder / "switches.tks"
    lost: list[int] = []
    whole: list[float] = []

    def cost_ns(*prefix: Word) -> float:
        return float(bench.output(*prefix, program, SWITCHES).split()[0])

    def recorded_ns() -> float:
        cost = cost_ns(*bench.recorder(capture))
        lost.append(bench.value(capture, "SELECT total(count) FROM losses"))
        whole.append(bench.value(capture, """
            SELECT 100.0 * total(stack_id NOTNULL AND waker_tid NOTNULL AND waker_stack_id NOTNULL)
                   / count(*) FROM thread_states WHERE state = 'waiting'"""))
        return cost

    perf = ("perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "-o", "perf.data",
            "--call-graph", "dwarf", "-e", "context-switches", "-c", "1", "--")
    plain = bench.recorder(bench.folder / "plain.tks", "--no-switch-stacks")
    trials: Trials = {"bare": cost_ns, "recorded": recorded_ns, "plain": lambda: cost_ns(*plain)}
    if shutil.which("perf"):
        trials["perf"] = lambda: cost_ns(*perf)
    cost = {name: median(values)
            for name, values in interleave(3 if bench.quick else 9, trials).items()}

    added_ns = cost["recorded"] - cost["bare"]
    bench.show("floor: a switch, not recorded", cost["bare"], "ns")
    bench.show("added, with the sleeper's and the waker's stacks", added_ns, "ns")
    bench.show("added with --no-switch-stacks", cost["plain"] - cost["bare"], "ns")
    if "perf" in cost:
        bench.show("peer: added by perf, with one stack", cost["perf"] - cost["bare"], "ns")
        bench.show("added, as a share of perf's", added_ns / (cost["perf"] - cost["bare"]), "x",
                   at_most=0.5)
    else:
        bench.skip("peer: perf", "it is not installed")
    bench.show("lost, in the worst run", max(lost), "records", at_most=0)
    bench.show("waits with a stack and a waker, in the worst run", min(whole), "%", at_least=99)
    bench.show("on disk", capture.stat().st_size / SWITCHES, "B/switch")
