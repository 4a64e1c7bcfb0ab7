"""tarball.py BUILD TARBALL: packs an install of BUILD that runs from any folder on glibc 2.31.

The tool's libraries are this machine's, which are the ones that the tests ran on. They go into
lib/tickscope/bundled as shared libraries, with their licences.
"""

import os
import re
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from glibc_versions import lower, moved_functions, output, symbols

GLIBC = re.compile(r"lib(c|m|dl|pthread|rt)\.so")
SHIM = "libtickscope-old-glibc.so"
TOOLS = ("bin/tickscope", "libexec/tickscope/tickscope-helper")


def libraries_of(program: Path) -> set[Path]:
    return set(map(Path, re.findall(r"=> (/\S+)", output("ldd", program))))


def is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def copy_licences(libraries: set[Path], folder: Path) -> None:
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    lines = ["The libraries of lib/tickscope/bundled come from these source packages, which",
             "`apt-get source NAME=VERSION` fetches. Only their headers are changed, to name each",
             "other and an older glibc. Any of them can be replaced by another build.", ""]
    for library in sorted(libraries):
        package = output("dpkg", "--search", f"*/{library.resolve().name}").split(":")[0]
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / f"{library.name}.txt")
        source = output("dpkg-query", "--show", "--showformat",
                        "${source:Package}=${source:Version}\n", package).split()[0]
        lines.append(f"{library.name}: {source}")
    (folder / "README").write_text("\n".join(lines) + "\n")


def search_in(path: Path, folder: Path) -> None:
    """DT_RPATH comes before LD_LIBRARY_PATH, where Steam puts old libraries of the same names."""
    output("patchelf", "--force-rpath", "--set-rpath",
           f"$ORIGIN/{os.path.relpath(folder, path.parent)}", path)


def make_portable(prefix: Path, shim: Path) -> None:
    tools = [prefix / name for name in TOOLS]
    others = [path for path in prefix.rglob("*") if is_elf(path) and path not in tools]
    needed = {library for tool in tools for library in libraries_of(tool)}
    glibc = {library for library in needed if GLIBC.match(library.name)}
    moved = moved_functions(list(glibc))
    for path in others:
        lower(path, moved)

    bundle = prefix / "lib/tickscope/bundled"
    bundle.mkdir(parents=True)
    copy_licences(needed - glibc, prefix / "share/doc/tickscope/licences")
    copies = [Path(shutil.copy(library, bundle)) for library in needed - glibc]
    shutil.copy(shim, bundle / SHIM)
    available = moved | {symbol.name for symbol in symbols(shim) if symbol.is_defined}
    for path in tools + copies:
        lower(path, available)
        search_in(path, bundle)
    for tool in tools:
        output("patchelf", "--add-needed", SHIM, tool)


def as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main(build: Path, tarball: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder) / tarball.name.removesuffix(".tar.gz")
        output("cmake", "--install", build, "--prefix", prefix)
        make_portable(prefix, build / "packaging" / SHIM)
        with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
            archive.add(prefix, prefix.name, filter=as_root)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
