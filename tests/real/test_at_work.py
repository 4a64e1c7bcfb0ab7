"""Real programs that are busy, or blocked in a transfer, while captures come and go."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE_S, wait_until
from real_programs import Redis
from real_runs import attach, start

MB = 1 << 20


def hooked_kinds(function):
    return [("--type", "summary"), ("--track", function), ("--memory",), ("--function", function),
            ("--type", "instructions", "--function", function)]


def come_and_go(tickscope, title, options):
    recorder, _ = attach(tickscope, title, *options)
    recorder.control.close()
    recorder.wait(PATIENCE_S)


def address_space_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmSize:\s*(\d+) kB", status)[1]) * 1024


def test_a_loaded_redis_loses_no_request_and_stays_small(tickscope):
    redis = Redis(tickscope)
    server = start(tickscope, redis)
    before_bytes = address_space_bytes(server)
    client = tickscope.spawn("redis-cli", "-s", "socket", "-r", -1, "-i", 0.001, "INCR", "count",
                             stdout=open(tickscope.folder / "counts", "w"))
    for options in 3 * hooked_kinds(redis.function):
        come_and_go(tickscope, server, options)
    assert address_space_bytes(server) - before_bytes <= 128 * MB

    assert client.poll() is None, client.stderr.read()
    client.kill()
    counts = (tickscope.folder / "counts").read_text().split("\n")[:-1]
    assert counts and counts == [str(count + 1) for count in range(len(counts))]
    assert redis.ask("PING") == "+PONG\r\n"


@pytest.mark.parametrize("options", hooked_kinds("Py_FinalizeEx"), ids=" ".join)
def test_python_writes_all_to_a_slow_pipe(tickscope, options):
    python = tickscope.spawn("/usr/bin/python3", "-u", "-c",
                             f"import sys; sys.stdout.write('x' * {MB})", stdin=subprocess.DEVNULL)
    wait_until(lambda: "pipe_write" in Path(f"/proc/{python.pid}/wchan").read_text(),
               "the pipe to fill")
    come_and_go(tickscope, python, options)
    assert (len(python.stdout.read()), python.wait(PATIENCE_S)) == (MB, 0)
