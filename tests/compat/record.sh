#!/usr/bin/env bash
# Records one capture of each kind with the product in build/install, and notes what queries give.
# Run it as root, with a new folder's name, when a release stores something new. Old folders stay.
# All is built and run under /tmp/tickscope, in namespaces, so that nothing of this machine shows.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
target=$root/tests/compat/${1:?name the folder, after the version}
if (($$ != 1)); then
    exec unshare --pid --fork --mount-proc --kill-child --uts "$0" "$@"
fi

hostname example
mkdir /tmp/tickscope "$target"
trap 'rm -rf /tmp/tickscope' EXIT
cd /tmp/tickscope
cp -r "$root"/build/install/{bin,include,lib,libexec,share} "$root/examples" .
cp "$root"/tests/programs/gpu/gpu_{cases.c,kit.h} "$root"/build/examples/*.h examples
rm -r libexec/tickscope/demo
find lib libexec -name '*.so*' -type f -exec strip --strip-debug '{}' +

compile() {
    gcc -O2 -g -pthread -D_GNU_SOURCE -DUSE_PIX -Iinclude -Iexamples -o "$@" \
        -Llib -Wl,-rpath,/tmp/tickscope/lib -ltickscope -lm
}
for program in launcher game server; do
    compile "$program" examples/"$program"/*.c examples/common/*.c
done
compile gpu_cases examples/gpu_cases.c -lvulkan

tickscope() {
    env -i PATH=/usr/bin:/bin HOME=/tmp/tickscope XDG_CONFIG_HOME=/tmp/tickscope/config \
        VK_ICD_FILENAMES=/usr/lib/chromium/vk_swiftshader_icd.json bin/tickscope "$@"
}
# record_game NAME FRAMES OPTION...
record_game() {
    tickscope record --title game -o "$1.tks" "${@:3}" -- ./launcher --frames "$2"
}

cp -r "$root/tests/compat/config" .
record_game timing 12 --saved-lists --file-io
record_game memory 3 --memory
record_game summary 12 --type summary --pmc page-faults
record_game callgraph 12 --function physics_step
record_game instructions 95 --type instructions --function physics_explode
record_game flight 160 --ring 300ms --trigger 'Frame 30>1ns' --sample-rate 200 --no-switch-stacks
for case in memory present; do
    tickscope record --gpu --gpu-memory --sample-rate 0 --no-switch-stacks -o "gpu-$case.tks" \
        -- ./gpu_cases "$case" >/dev/null
done
tickscope export timing.tks --to chrome --title-only -o trace.json
tickscope import trace.json -o import.tks

install --mode 644 ./*.tks "$target"
PYTHONPATH=$root/tests /usr/bin/python3 -m fingerprints "$target"/*.tks
