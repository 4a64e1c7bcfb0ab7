"""The folders depend on each other as the build declares, and as docs/architecture.md says."""

import re
from collections import Counter

import pytest
from harness import ROOT

SOURCE = ROOT / "src"
FOLDERS = re.findall(r"src/([\w/]+)", re.search(r"foreach\(folder(.*?)\)",
                                                (ROOT / "CMakeLists.txt").read_text(), re.S)[1])
BY_TARGET = {folder.split("/")[-1]: folder for folder in FOLDERS}
HEADERS_ALONE = ("arch/abi.h",)  # any layer may include these, which need no library

KNOWLEDGE_OF_THE_PROCESSOR = {
    # The string "x86_64" alone is data: the name under which a capture stores its architecture.
    "its folder or its decoder": r'(?i)x86_(?!64")|zydis',
    "assembly": r'\b(__)?asm(__)?\b[ a-z_]*\("(?!"|\.pushsection)',
    "an intrinsic": r"__builtin_ia32|intrin\.h|cpuid|\b_mm\d*_",
    "a register": r"\b(r[abcd]x|r[sd]i|r[sbi]p|r[89]|r1[0-5]|eflags|orig_r?ax|[fg]s_?base)\b"
                  r"|\bREG(ISTER)?_R([ABCD]X|[SD]I|[SBI]P|\d+)\b",
    "the kernel's layout of registers": r"user_regs_struct|gregs|PTRACE_[GS]ETREGS|_CODE_SEGMENT",
    "an ELF number": r"\bEM_\w+|\bR_386",
    "a table of system calls": r"unistd_(32|64)",
    "an opcode": r"\b0x(e[89b]|c3|cc)\b|0x0f, 0x05",
    "the size of a page": r"define PAGE_(BYTES|SHIFT|SIZE\w*) +\d|_Alignas\(4096",
}


def allowed(folder):
    """For a library, what it uses and what those do; for a program, all that is built before it."""
    lists = "".join(path.read_text() for path in (SOURCE / folder).rglob("CMakeLists.txt"))
    uses = re.search(r"tickscope_layer\(\w+ USES(.*?)\)", lists, re.S)
    if not uses:
        return set(FOLDERS[:FOLDERS.index(folder) + 1])
    return {folder}.union(*(allowed(BY_TARGET[used]) for used in uses[1].split()
                            if used in BY_TARGET))


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_includes_only_what_it_declares(folder):
    prefixes = tuple(f"{lower}/" for lower in allowed(folder) | {"protocol"}) + HEADERS_ALONE
    included = {path for source in (SOURCE / folder).rglob("*.[chS]")
                for path in re.findall(r'^#include "(\w+/.*)"', source.read_text(), re.M)}
    assert {path for path in included if not path.startswith(prefixes)} == set()


def test_the_architecture_describes_each_top_folder():
    page = (ROOT / "docs/architecture.md").read_text()
    assert [path.name for path in SOURCE.iterdir() if f"`src/{path.name}/" not in page] == []


def test_no_folder_needs_scrolling():
    counts = Counter(path.parent for path in SOURCE.rglob("*") if path.is_file())
    assert [folder for folder, count in counts.items() if count > 40] == []


@pytest.mark.parametrize("kind", KNOWLEDGE_OF_THE_PROCESSOR)
def test_only_arch_knows_the_processor(kind):
    pattern = re.compile(KNOWLEDGE_OF_THE_PROCESSOR[kind])
    knowing = {path for path in SOURCE.rglob("*.[ch]")
               if pattern.search(re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S))}
    outside = {str(path) for path in knowing if SOURCE / "arch" not in path.parents}
    assert outside == set()
    assert knowing, "the pattern matches nothing even in src/arch"


def test_all_assembly_is_in_arch():
    assert {path.parents[2] for path in SOURCE.rglob("*.[sS]")} == {SOURCE / "arch"}
