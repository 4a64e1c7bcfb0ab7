"""A hooked function's tail call to code that looks at its caller."""

import shutil

import pytest

from call_reader import call_paths
from hook_tools import calls_of, plain_output

TRACKED = ("--track", "by_pointer", "--track", "*_by_library")
CAPTURES = {"summary": ("--type", "summary"), "callgraph": ("--function", "main"),
            "summary-of-all": ("--type", "summary", "--module", "*"),
            "track": TRACKED, "memory": ("--memory", *TRACKED),
            "trace": ("--type", "instructions", "--function", "by_pointer")}


@pytest.fixture(scope="module")
def program(build, tmp_path_factory):
    library = build("hook_tail_loads.c", "-DLIBRARY", "-shared", "-fPIC",
                    "-Wl,-soname,libtail.so,--default-symver")
    folder = tmp_path_factory.mktemp("libraries")
    shutil.copy(library, folder / "libtail.so")
    shutil.copy(build("hook_plugin.c", "-shared", "-fPIC"), folder / "libfound.so")
    return build("hook_tail_loads.c", "-rdynamic", library,
                 f"-Wl,--enable-new-dtags,-rpath,{folder}")


@pytest.mark.parametrize("kind", CAPTURES)
def test_it_sees_the_caller_of_the_hooked_function(tickscope, program, kind):
    expected = plain_output(program)
    assert expected.count(": loaded") == 3 and expected.count(": main in") == 2
    capture = tickscope.record(*CAPTURES[kind], "--access", "none", "--", program)
    assert capture.run.stdout == expected
    if kind.startswith("summary"):
        calls = calls_of(capture)
        assert (calls["by_pointer"], calls["load_by_library"], calls["main"]) == (6, 1, 1)
        assert sum(count for path, count in call_paths(capture).items()
                   if path.endswith("main by_pointer")) == 6
