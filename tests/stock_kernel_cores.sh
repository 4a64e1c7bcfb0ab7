#!/usr/bin/env bash
# For scripts/on-stock-kernel --cores N: a title works on each core in turn, and each core must have
# its runs and its samples, with BPF and with an ordinary user's perf events.
set -euo pipefail
PATH=$PWD/build/install/bin:$PATH
cores=$(nproc --all)
title='import os, time
for core in sorted(os.sched_getaffinity(0)):
    os.sched_setaffinity(0, {core})
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        sum(range(20000))'

expect() {
    echo "$1"
    [[ $(tickscope query "$capture" "SELECT $2" --format csv | tail -n 1) == 1* ]]
}

# check LEVEL [PREFIX...]. Emulated cores cannot keep up with the usual rate of samples.
check() {
    capture=/tmp/$1.tks
    "${@:2}" tickscope record --scope tree --sample-rate 25 -o "$capture" -- python3 -IS -c "$title"
    expect "the level is $1" "value = '$1' FROM metadata WHERE key = 'access'"
    expect "it ran on $cores cores" "count(DISTINCT cpu) = $cores FROM thread_states WHERE state = 'running'"
    expect "each has samples" "count(DISTINCT cpu) = $cores FROM samples"
    expect "they reach the root" "avg(complete) > 0.9 FROM samples JOIN stacks USING (stack_id)"
    expect "nothing is lost" "count(*) = 0 FROM losses"
}

# The helper hands over more descriptors than this limit allows.
check bpf prlimit --nofile="$((2 * cores))":

echo 2 >/proc/sys/kernel/perf_event_paranoid
as_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
check perf "${as_nobody[@]}"
"${as_nobody[@]}" tickscope doctor | grep 'stack copied.* 60 KiB'
