#!/usr/bin/env bash
# An ordinary user samples a launched tree where only an ancestor may trace, as on Ubuntu:
#     scripts/on-stock-kernel --append sysctl.kernel.yama.ptrace_scope=1 tests/stock_kernel_yama.sh
set -euo pipefail
[[ $(</proc/sys/kernel/yama/ptrace_scope) == 1 ]]

as_user() {
    setpriv --reuid nobody --regid nogroup --clear-groups build/install/bin/tickscope "$@"
}

# One md5sum is a grandchild, and the other an orphan. Emulation makes them slow to be found.
# shellcheck disable=SC2016
as_user record --stacks-for-all -o /tmp/trial.tks -- sh -c '
    (md5sum /dev/zero & echo $! >/tmp/orphan)
    timeout 15 md5sum /dev/zero
    kill "$(cat /tmp/orphan)"'
as_user query /tmp/trial.tks "SELECT process_id, name, count(*), total(complete) FROM samples
    LEFT JOIN stacks USING (stack_id) JOIN processes USING (process_id) GROUP BY process_id"

expect() {
    echo "$1"
    [[ $(as_user query /tmp/trial.tks "SELECT $2" --format csv | tail -n 1) == 1* ]]
}
expect "perf events were refused" "value = 'none' FROM metadata WHERE key = 'access'"
expect "both have samples with whole stacks" "count(DISTINCT process_id) = 2 FROM samples
    JOIN stacks USING (stack_id) JOIN processes USING (process_id) WHERE name = 'md5sum' AND complete"
expect "waits have stacks" "count(stack_id) > 0 FROM thread_states WHERE state = 'waiting'"
