"""The folders depend on each other as the build declares, and as docs/architecture.md says."""

import re
from collections import Counter

import pytest
from harness import ROOT

SOURCE = ROOT / "src"
FOLDERS = re.findall(r"src/([\w/]+)", re.search(r"foreach\(folder(.*?)\)",
                                                (ROOT / "CMakeLists.txt").read_text(), re.S)[1])
BY_TARGET = {folder.split("/")[-1]: folder for folder in FOLDERS}


def allowed(folder):
    """For a library, what it uses and what those do; for a program, all that is built before it."""
    uses = re.search(r"tickscope_layer\(\w+ USES(.*?)\)",
                     (SOURCE / folder / "CMakeLists.txt").read_text(), re.S)
    if not uses:
        return set(FOLDERS[:FOLDERS.index(folder) + 1])
    return {folder}.union(*(allowed(BY_TARGET[used]) for used in uses[1].split()
                            if used in BY_TARGET))


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_what_it_declares(folder):
    prefixes = tuple(f"{lower}/" for lower in allowed(folder) | {"protocol"})
    included = {path for source in (SOURCE / folder).rglob("*.[chS]")
                for path in re.findall(r'^#include "(\w+/.*)"', source.read_text(), re.M)}
    assert {path for path in included if not path.startswith(prefixes)} == set()


def test_the_architecture_describes_each_top_folder():
    page = (ROOT / "docs/architecture.md").read_text()
    assert [path.name for path in SOURCE.iterdir() if f"`src/{path.name}/" not in page] == []


def test_no_folder_needs_scrolling():
    counts = Counter(path.parent for path in SOURCE.rglob("*") if path.is_file())
    assert [folder for folder, count in counts.items() if count > 40] == []
