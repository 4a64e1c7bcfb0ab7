"""What it costs a switch to name its lock, and what --locks adds to a lock and its unlock."""

from functools import partial

from common import Bench, Word, interleave


def run(bench: Bench) -> None:
    program = bench.compile("lock_costs.c", "lock_costs")
    capture = bench.folder / "locks.tks"
    rounds = 2 if bench.quick else 7

    def printed(mode: str, *prefix: Word) -> list[float]:
        return [float(word) for word in bench.output(*prefix, program, mode).split()]

    bench.section("Locks, a switch in futex beside one in futex_waitv, whose lock is not named")
    recorder = bench.recorder(capture)
    trials = {f"{mode}{len(prefix) > 0}": partial(lambda *words: printed(*words)[0], mode, *prefix)
              for mode in ("waitv", "futex") for prefix in ((), recorder)}
    cost = {name: min(values) for name, values in interleave(rounds, trials).items()}
    added = {mode: cost[f"{mode}True"] - cost[f"{mode}False"] for mode in ("waitv", "futex")}
    bench.show("floor: added to a switch in futex_waitv", added["waitv"], "ns")
    bench.show("added by a lock's identity", added["futex"] - added["waitv"], "ns", at_most=100)

    bench.section("Locks, an uncontended lock and unlock")
    bare = min(printed("holds")[1] for _ in range(rounds))
    runs = [printed("holds", *bench.recorder(capture, "--locks")) for _ in range(rounds)]
    floor_ns, hooked_ns, hold_count = (min(run[i] for run in runs) for i in range(3))
    bench.show("floor: two rdtsc and two stores", floor_ns, "ns")
    bench.show("not recorded", bare, "ns")
    bench.show(f"with --locks ({hooked_ns:.1f} ns)", hooked_ns / floor_ns, "x floor", at_most=3)
    stored = bench.value(capture, """SELECT count(*) FROM lock_holds JOIN locks USING (lock_id)
                                     WHERE name = 'g_mutex'""")
    bench.show("stored", 100 * stored / hold_count, "%", at_least=100)
    bench.show("on disk", capture.stat().st_size / hold_count, "B/hold")
