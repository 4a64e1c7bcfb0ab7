"""Vulkan without a GPU: the software drivers, the test layer and the validation layer."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import source_path

DRIVERS = {"lavapipe": ("/usr/share/vulkan/icd.d/lvp_icd.x86_64.json", "mesa-vulkan-drivers"),
           "swiftshader": ("/usr/lib/chromium/vk_swiftshader_icd.json", "chromium-common")}
SYSTEM_LAYERS = Path("/usr/share/vulkan/explicit_layer.d")


def need_file(path, package):
    if not Path(path).exists():
        pytest.skip(f"needs {path}; install {package}")


def build_test_layer(build):
    """Returns the folder of its manifest."""
    folder = build.folder / "test-layer"
    if not folder.exists():
        folder.mkdir()
        subprocess.run(["glslangValidator", "--quiet", "-V", "-o", folder / "clock.spv",
                        source_path("gpu_test_clock.comp")], check=True)
        library = build("gpu_test_layer.c", "-O0", "-shared", "-fPIC")
        (folder / "test.json").write_text(json.dumps({
            "file_format_version": "1.1.2",
            "layer": {"name": "VK_LAYER_TICKSCOPE_test", "type": "GLOBAL", "description": "Tests",
                      "library_path": str(library), "api_version": "1.3.0",
                      "implementation_version": "1"}}))
    return folder


def environment(build, driver, pretends=None, validates=False):
    """`pretends` is for gpu_test_layer.c. Validation prints its finds on stdout."""
    need_file(*DRIVERS[driver])
    layers = []
    if validates:
        need_file(SYSTEM_LAYERS / "VkLayer_khronos_validation.json", "vulkan-validationlayers")
        layers.append(("VK_LAYER_KHRONOS_validation", SYSTEM_LAYERS))
    if pretends:
        layers.append(("VK_LAYER_TICKSCOPE_test", build_test_layer(build)))
    variables = {"VK_ICD_FILENAMES": DRIVERS[driver][0], "GPU_TEST": pretends or "",
                 "XDG_DATA_HOME": str(build.folder / "no-data"), "NODEVICE_SELECT": "1",
                 "XDG_CACHE_HOME": str(build.folder / "cache"), "XDG_RUNTIME_DIR": "/nonexistent"}
    if layers:
        variables["GPU_TEST_SHADER"] = str(build.folder / "test-layer/clock.spv")
        variables["VK_INSTANCE_LAYERS"] = ":".join(name for name, _ in layers)
        variables["VK_LAYER_PATH"] = ":".join(str(folder) for _, folder in layers)
    return os.environ | variables
