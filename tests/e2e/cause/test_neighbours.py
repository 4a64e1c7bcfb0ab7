"""A hitch is judged against its neighbours."""

from traces import frames, imported


def test_a_slow_level_neither_hides_a_hitch_nor_fills_the_list(tickscope):
    updates = [90_000] * 15 + [3000] * 60 + [30_000] * 40 + [3000] * 30
    updates[40], updates[95] = 20_000, 80_000
    capture = imported(tickscope, frames([{"Update": each, "Draw": 1000} for each in updates]))
    assert [(row["name"], row["typical"]) for row in capture.report("hitches")] == [
        ("Frame 95", 31_000_000), ("Frame 40", 4_000_000)]
    assert "The worst hitch is Frame 95" in tickscope.run("explain", capture.path).stdout
    assert any("The worst hitch is Frame 95" in row["text"] for row in capture.report("findings"))
