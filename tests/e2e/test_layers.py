"""The folders depend on each other as the build declares, and as docs/architecture.md says."""

import re

import pytest
from harness import ROOT

BUILT = re.findall(r"src/\w+|\bweb\b",
                   re.search(r"foreach\(folder(.*?)\)", (ROOT / "CMakeLists.txt").read_text(),
                             re.S)[1])
NAMES = [folder.removeprefix("src/") for folder in BUILT if folder != "web"]


def allowed(name):
    """For a library, what it uses and what those do; for a program, all that is built before it."""
    uses = re.search(r"tickscope_layer\(\w+ USES(.*?)\)",
                     (ROOT / "src" / name / "CMakeLists.txt").read_text(), re.S)
    if not uses:
        return set(NAMES[:NAMES.index(name) + 1])
    return {name}.union(*(allowed(used) for used in uses[1].split() if used in NAMES))


@pytest.mark.parametrize("name", NAMES)
def test_a_folder_includes_only_what_it_declares(name):
    included = {folder for source in (ROOT / "src" / name).rglob("*.[chS]")
                for folder in re.findall(r'^#include "(\w+)/', source.read_text(), re.M)}
    assert included - allowed(name) - {"protocol"} == set()


def test_the_architecture_lists_the_folders_in_the_order_of_the_build():
    page = (ROOT / "docs/architecture.md").read_text()
    cells = re.findall(r"^\| (.*?) \|", page[:page.index("\n## ")], re.M)
    assert re.findall(r"`(src/\w+|web)/`", " ".join(cells)) == ["src/protocol", *BUILT]
