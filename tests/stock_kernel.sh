#!/usr/bin/env bash
# What scripts/on-stock-kernel runs by default: the kernel programs must load and give every table.
set -euo pipefail
PATH=$PWD/build/install/bin:$PATH

uname --kernel-release
tickscope record --scope tree --stacks-for-all --file-io -o /tmp/trial.tks -- \
    sh -c 'head -c 3000000 /dev/urandom | xz -T2 >/tmp/trial.xz'

expect() {
    echo "$1"
    [[ $(tickscope query /tmp/trial.tks "SELECT $2" --format csv | tail -n 1) == 1* ]]
}
expect "BPF was used" "value = 'bpf' FROM metadata WHERE key = 'access'"
expect "samples reach the root" "avg(complete) > 0.9 FROM samples JOIN stacks USING (stack_id)"
expect "waits have wakers" "count(waker_stack_id) > 0 FROM thread_states"
expect "nothing is unavailable" "count(*) = 0 FROM metadata WHERE key = 'unavailable'"
expect "writes have paths" "sum(bytes) > 3000000 FROM file_io WHERE path = '/tmp/trial.xz'"

# With proc_mem.force_override=ptrace, only a thread's tracer may write to its code.
sh -c 'while :; do cd /; done' &
tickscope record --pid $! --scope tree --track chdir --duration 3s -o /tmp/trial.tks
kill $!
expect "an attach hooks a function" "count(*) > 0 FROM calls WHERE function LIKE '%chdir'"
