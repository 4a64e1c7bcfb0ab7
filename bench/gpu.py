"""What the Vulkan layer adds to a submit and a label, and what it costs while dormant."""

import json
from pathlib import Path

from common import PREFIX, Bench, Figure, Word

DRIVER = Path("/usr/share/vulkan/icd.d/lvp_icd.x86_64.json")
ENVIRONMENT = ("env", f"VK_ICD_FILENAMES={DRIVER}", "NODEVICE_SELECT=1",
               f"VK_ADD_LAYER_PATH={PREFIX}/share/tickscope/vulkan", "XDG_DATA_HOME=/nonexistent")


def count_added_commands(bench: Bench, recorder: list[Word]) -> None:
    """The tests' layer, below Tickscope's, prints a letter for each command of a batch."""
    layer = bench.compile("../../tests/programs/gpu/gpu_test_layer.c", "gpu_counter.so", "-shared",
                          "-fPIC", "-w")
    title = bench.compile("../../tests/programs/gpu/gpu_drivers.c", "gpu_drivers", "-lvulkan")
    folder = bench.folder / "counter"
    folder.mkdir(exist_ok=True)
    (folder / "counter.json").write_text(json.dumps({
        "file_format_version": "1.1.2",
        "layer": {"name": "VK_LAYER_TICKSCOPE_test", "type": "GLOBAL", "description": "Counts",
                  "library_path": str(layer), "api_version": "1.3.0",
                  "implementation_version": "1"}}))
    letters = bench.output(*ENVIRONMENT, f"VK_LAYER_PATH={folder}", "GPU_TEST=order",
                           "VK_INSTANCE_LAYERS=VK_LAYER_TICKSCOPE_test", *recorder, title,
                           "vkCmdEndRendering2KHR").strip()
    timed, _, rest = letters.rpartition("T")
    bench.show("timestamps added to a batch of 3 labelled command buffers", letters.count("T"), "")
    bench.show("copies and fills among them", timed.count("Q") + timed.count("F"), "", at_most=0)
    bench.show("copies and fills after them", len(rest), "")


def run(bench: Bench) -> None:
    bench.section("The Vulkan layer on lavapipe, in CPU time of the title's thread")
    if not DRIVER.exists():
        bench.skip("all", "mesa-vulkan-drivers is not installed")
        return
    program = bench.compile("gpu_costs.c", "gpu_costs", "-lvulkan")
    capture = bench.folder / "gpu.tks"
    recorder = bench.recorder(capture, "--gpu", "--sample-rate", "0", "--no-switch-stacks")
    scale = 1 if bench.quick else 4

    def pair(*command: Word) -> tuple[float, float]:
        first, second = map(float, bench.output(*ENVIRONMENT, *command).split())
        return first, second

    def compare_timed(kind: str, count: int, floor: str, at_most_us: float) -> None:
        bench.compare({"ns": lambda: pair(*recorder, program, kind, count)}, [
            Figure(f"floor: {floor}", "µs", lambda costs: costs["ns"][0] / 1000),
            Figure(f"added to a {kind}, its result included", "µs",
                   lambda costs: (costs["ns"][1] - costs["ns"][0]) / 1000, at_most_us)])

    count_added_commands(bench, list(recorder))
    compare_timed("submit", 100 * scale, "a submit between two timestamps", 5)
    compare_timed("label", 50 * scale, "a label's begin and end, with two timestamps", 0.2)
    bench.compare({"ns": lambda: pair(program, "frame", 1000 * scale)}, [
        Figure("floor: a frame of 128 commands in 8 labels", "µs",
               lambda costs: costs["ns"][0] / 1000),
        Figure("added to it by the dormant layer", "%",
               lambda costs: 100 * (costs["ns"][1] / costs["ns"][0] - 1), at_most=1)])

    frames = 25_000 * scale
    title_kb, recorder_kb = pair(*recorder, program, "memory", frames)
    bench.show(f"growth of the title, from frame {frames // 5:,} to {frames:,}", title_kb / 1000,
               "MB", at_most=1)
    bench.show("growth of the recorder", recorder_kb / 1000, "MB")
    bench.show("batches missing from that capture",
               frames - bench.value(capture, "SELECT count(*) FROM gpu_work"), "", at_most=0)
    bench.show("on disk", capture.stat().st_size / frames, "B/frame")
