"""What a storm of context switches costs the title, and whether all of it is recorded."""

import shutil

from common import Bench, Trials, Word, added, plain, share_of_peer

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
    stackless = bench.recorder(bench.folder / "plain.tks", "--no-switch-stacks")
    trials: Trials = {"bare": cost_ns, "recorded": recorded_ns,
                      "stackless": lambda: cost_ns(*stackless)}
    figures = [plain("floor: a switch, not recorded", "ns", "bare"),
               added("added, with the sleeper's and the waker's stacks", "ns", "recorded"),
               added("added with --no-switch-stacks", "ns", "stackless")]
    if shutil.which("perf"):
        trials["perf"] = lambda: cost_ns(*perf)
        figures += [added("peer: added by perf, with one stack", "ns", "perf"),
                    share_of_peer("perf", at_most=0.5)]
    else:
        bench.skip("peer: perf", "it is not installed")
    bench.compare(trials, figures)
    bench.show("lost, in the worst run", max(lost), "records", at_most=0)
    bench.show("waits with a stack and a waker, in the worst run", min(whole), "%", at_least=99)
    bench.show("on disk", capture.stat().st_size / SWITCHES, "B/switch")
