"""Stacks reach the root, whatever built the code and whatever shape the stack has."""

import random
import shutil
from pathlib import Path

import pytest

import harness
from stack_reader import DENSE, sampled_stacks, through

pytestmark = pytest.mark.heavy

SHAPES = ("plt", "vdso", "signal", "alternate_stack", "alloca", "fiber", "thread", "big_frame",
          "recursion", "generated_code", "noreturn")


@pytest.fixture(scope="module", params=["bpf", "perf"])
def access(request):
    harness.need_access(request.param)
    return request.param


@pytest.fixture(scope="module")
def shapes_capture(access, build, tmp_path_factory):
    tickscope = harness.Tickscope(tmp_path_factory.mktemp("shapes"))
    capture = tickscope.record("--access", access, *DENSE, "--",
                               build("stack_shapes.c", "-fno-builtin"), *SHAPES)
    Path(f"/tmp/perf-{int(capture.run.stdout)}.map").unlink()
    return capture


@pytest.fixture(scope="module")
def shapes(shapes_capture):
    return sampled_stacks(shapes_capture)


def assert_rooted(stacks, *outer_names):
    for stack in stacks:
        assert stack.complete and stack.names[-1] == "_start", stack.names
        assert set(outer_names) <= set(stack.names), stack.names


def sample_stubs(tickscope, program, *options):
    """A stub is one instruction, at which the processor takes no interrupt in some runs."""
    def record_once():
        stacks = sampled_stacks(tickscope.record(*options, *DENSE, "--", program, "plt"))
        return [stack for stack in stacks
                if stack.names[:1] in (["abs@plt"], ["labs@plt"], ["llabs@plt"])]

    return harness.wait_until(record_once, "a sample in a stub")


@pytest.mark.parametrize("outer", ["in_signal", "in_alloca", "in_noreturn"])
def test_the_root_is_reached(shapes, outer):
    assert_rooted(through(through(shapes, outer), "leaf"), "main")


def test_the_root_is_reached_from_a_plt_stub(tickscope, build, access):
    program = build("stack_shapes.c", "-fno-builtin")
    assert_rooted(sample_stubs(tickscope, program, "--access", access), "in_plt", "main")


def test_the_root_is_reached_from_the_vdso(shapes):
    stacks = [stack for stack in shapes if stack.frames and stack.frames[0]["module"] == "[vdso]"]
    assert_rooted(through(stacks, "in_vdso"), "main")


def test_a_call_that_never_returns_stays_in_its_caller(shapes):
    for stack in through(shapes, "never_return"):
        assert stack.between("never_return", "main") == ["never_return", "in_noreturn", "main"]


def test_only_stacks_beyond_the_copy_are_cut(shapes):
    excused = {"recurse", "in_big_frame", "handle"}
    stacks = [stack for stack in shapes if not excused & set(stack.names)]
    whole_count = sum(stack.count for stack in stacks if stack.complete)
    assert whole_count >= 0.99 * sum(stack.count for stack in stacks)


def test_a_fiber_and_a_thread_have_roots_of_their_own(shapes):
    for function in ("in_fiber", "in_thread"):
        for stack in through(shapes, function):
            assert stack.complete and "main" not in stack.names, stack.names


def test_a_handler_on_an_alternate_stack_is_whole_or_marked(shapes):
    stacks = [stack for stack in through(shapes, "handle") if "in_signal" not in stack.names]
    assert stacks
    for stack in stacks:
        assert stack.complete == ({"in_alternate_stack", "_start"} <= set(stack.names))


def test_deep_stacks_are_whole_or_marked_and_counted(shapes, shapes_capture):
    big = through(shapes, "in_big_frame")
    deep = [stack for stack in through(shapes, "recurse") if "leaf" in stack.names]
    for stack in big + deep:
        assert stack.complete == (stack.names[-1] == "_start")
    assert all(stack.names.count("recurse") == 2000 for stack in deep if stack.complete)
    cut_count = sum(stack.count for stack in big + deep if not stack.complete)
    assert cut_count <= shapes_capture.value(
        "SELECT total(count) FROM losses WHERE source = 'cut stacks'")


def test_generated_code_has_the_latest_name_in_its_map(shapes):
    assert_rooted(through(shapes, "Script::count down"), "in_generated_code")
    assert not any("replaced" in stack.names for stack in shapes)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-static"])
def test_each_linker_gives_the_same_stacks(tickscope, build, linker, kind):
    harness.need_access("perf")
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs {linker}")
    program = build("stack_shapes.c", "-fno-builtin", f"-fuse-ld={linker}", kind)
    stacks = sampled_stacks(tickscope.record(*DENSE, "--", program, "plain", "plt"))
    for stack in through(stacks, "leaf"):
        assert stack.between("leaf", "main") == ["leaf", "middle", "in_plain", "main"]
    assert_rooted(through(stacks, "leaf") + through(stacks, "in_plt"), "main")
    if kind != "-static":
        assert_rooted(sample_stubs(tickscope, program), "main")


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_a_library_constructor_is_rooted_in_the_loader(tickscope, build, linker):
    harness.need_access("perf")
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs {linker}")
    library = build("spin_plugin.c", "-shared", "-fPIC", f"-fuse-ld={linker}")
    host = build("spin_plugin_host.c")
    capture = tickscope.record(*DENSE, "--", "env", f"LD_PRELOAD={library}", host, library)
    stacks = sampled_stacks(capture)
    assert_rooted(through(stacks, "run_plugin"), "main")
    for stack in through(stacks, "construct_plugin"):
        assert stack.complete and "ld-linux" in stack.frames[-1]["module"], stack.names


def test_code_with_only_debug_frame_is_unwound(tickscope, build):
    harness.need_access("perf")
    program = build("stack_shapes.c", "-fno-asynchronous-unwind-tables", "-gz")
    stacks = sampled_stacks(tickscope.record(*DENSE, "--", program, "plain"))
    assert_rooted(through(stacks, "leaf"), "middle", "in_plain", "main")


@pytest.mark.parametrize("wrapper", [("taskset", "ffffffff"), ("env", "A=1"),
                                     ("sh", "-c", 'exec "$@"', "sh")], ids=lambda words: words[0])
def test_a_wrapper_changes_no_stack(tickscope, build, access, wrapper):
    program = build("stack_shapes.c", "-fno-builtin")
    capture = tickscope.record("--access", access, *DENSE, "--", *wrapper, program, "plain")
    assert_rooted(through(sampled_stacks(capture), "leaf"), "middle", "in_plain", "main")


def test_names_follow_the_library_that_was_loaded_at_the_time(tickscope, build, access):
    names = ["first_work", "other_work", "first_work"]
    libraries = [build("spin_plugin.c", "-shared", "-fPIC", f"-DWORK={name}") for name in names]
    capture = tickscope.record("--access", access, *DENSE, "--", build("spin_plugin_host.c"),
                               *libraries)
    turns = [line.split() for line in capture.run.stdout.splitlines()]
    assert len({address for address, _, _ in turns}) == 1
    for name, (_, start, end) in zip(names, turns):
        stacks = sampled_stacks(capture, f"time BETWEEN {start} AND {end}")
        assert {found for stack in stacks for found in stack.names} & set(names) == {name}


def test_kernel_frames_are_named_and_lie_inside_the_user_ones(tickscope):
    harness.need_access("bpf")
    capture = tickscope.record(*DENSE, "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M",
                               "count=30")
    rows = capture.query("""
        SELECT function, module FROM stack_frames WHERE stack_id =
            (SELECT stack_id FROM samples GROUP BY 1 ORDER BY count(*) DESC LIMIT 1)
        ORDER BY depth""")
    kernel = [row["function"] for row in rows if row["module"] == "[kernel]"]
    assert "vfs_read" in kernel and kernel[-1].startswith("entry_SYSCALL")
    assert rows[len(kernel)]["function"] == "read"


SQL = """CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT
         150000) SELECT i, hex(randomblob(8)) AS name FROM n; CREATE INDEX by_name ON t(name);
         SELECT count(*) FROM t JOIN t AS u USING (name);"""
PYTHON = """import ast, json, re
text = open(ast.__file__).read()
for _ in range(6):
    json.loads(json.dumps(re.findall(r"\\w+", ast.unparse(ast.parse(text)))))"""


@pytest.mark.parametrize("command", [("sqlite3", ":memory:", SQL),
                                     ("/usr/bin/python3", "-c", PYTHON),
                                     ("xz", "-T2", "--block-size=256KiB", "input")],
                         ids=["sqlite3", "python3", "xz"])
def test_stacks_of_distributed_programs_reach_the_root(tickscope, access, command):
    (tickscope.folder / "input").write_text(random.Random(1).randbytes(400_000).hex())
    capture = tickscope.record("--access", access, *DENSE, "--", *command)
    (row,) = capture.query("""SELECT count(*) AS count, total(complete) AS whole
                              FROM samples LEFT JOIN stacks USING (stack_id)""")
    assert row["count"] > 200 and row["whole"] >= 0.99 * row["count"]
