"""Lowers the version of glibc that an ELF file asks for.

Most of what a new glibc marks as new is an old function that has moved from libdl or libpthread
into libc. A reference to one works on both, once it has no version and those libraries are loaded.
"""

import re
import struct
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

OLDEST = (2, 31)
# A version that libc, libm and the loader all define, and whose name is no longer than a new one's.
STAND_IN = b"GLIBC_2.4"
SPLIT_LIBRARIES = ("libdl.so.2", "libpthread.so.0", "librt.so.1")


@dataclass(frozen=True)
class Symbol:
    name: str
    version: tuple[int, ...]  # empty if it is not one of glibc's
    address: int
    is_defined: bool
    is_weak: bool


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def numbers(version: str) -> tuple[int, ...]:
    found = re.fullmatch(r"GLIBC_([\d.]+)", version)
    return tuple(map(int, found[1].split("."))) if found else ()


def symbols(path: Path) -> list[Symbol]:
    rows = re.findall(r"^ *\d+: (\w+) +\w+ \w+ +(\w+) +\w+ +(\w+) ([^@\s]+)@*(\S*)",
                      output("readelf", "--wide", "--dyn-syms", path), re.M)
    return [Symbol(name, numbers(version), int(address, 16), section != "UND", bind == "WEAK")
            for address, bind, section, name, version in rows]


def moved_functions(glibc: list[Path]) -> set[str]:
    """The names that an old glibc has too, and for which any version is the same function."""
    definitions = defaultdict(list)
    for library in glibc:
        for symbol in symbols(library):
            if symbol.is_defined and symbol.version:
                definitions[symbol.name].append(symbol)
    return {name for name, versions in definitions.items()
            if len({symbol.address for symbol in versions}) == 1
            and min(symbol.version for symbol in versions) <= OLDEST}


def too_new(path: Path) -> list[Symbol]:
    return [symbol for symbol in symbols(path) if symbol.version > OLDEST]


def elf_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xf0)) & 0x0fffffff
    return value


def replace_needed_versions(path: Path) -> None:
    """The loader checks each entry of .gnu.version_r, even one that no symbol uses."""
    listing = output("readelf", "--wide", "--version-info", path)
    needs = listing[listing.index("Version needs section"):]
    section_at = int(re.findall(r"Offset: (\w+)", needs)[0], 16)
    sections = output("readelf", "--wide", "--sections", path)
    strings_at = int(re.findall(r"\.dynstr +STRTAB +\w+ (\w+)", sections)[0], 16)
    content = bytearray(path.read_bytes())
    for offset, version in re.findall(r"^ +(\w+): +Name: (\S+)", needs, re.M):
        if numbers(version) > OLDEST:
            entry_at = section_at + int(offset, 16)
            name_at = strings_at + struct.unpack_from("<I", content, entry_at + 8)[0]
            struct.pack_into("<I", content, entry_at, elf_hash(STAND_IN))
            content[name_at:name_at + len(STAND_IN) + 1] = STAND_IN + b"\0"
    path.write_bytes(content)


def lower(path: Path, available: set[str]) -> None:
    """Raises ValueError if the file cannot do without a symbol that is not `available`."""
    new = too_new(path)
    required = {symbol.name for symbol in new if not symbol.is_weak}
    if required - available:
        raise ValueError(f"{path.name} needs {', '.join(sorted(required - available))}, "
                         "which glibc 2.31 lacks")
    if not new:
        return
    output("patchelf", *(word for symbol in new
                         for word in ("--clear-symbol-version", symbol.name)), path)
    replace_needed_versions(path)
    if required:
        output("patchelf", *(word for library in SPLIT_LIBRARIES
                             for word in ("--add-needed", library)), path)
