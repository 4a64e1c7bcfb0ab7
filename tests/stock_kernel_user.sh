#!/usr/bin/env bash
# For scripts/on-stock-kernel, after scripts/package: an ordinary user, whom Debian's kernel refuses
# perf events, unpacks the tarball and finds the hitch of a Python program.
set -euo pipefail
if ((EUID == 0)); then
    install --mode=644 build/tickscope-*.tar.gz /tmp/tickscope.tar.gz
    exec setpriv --reuid=nobody --regid=nogroup --clear-groups bash -s <"$0"
fi
cd "$(mktemp --directory)"
tar xf /tmp/tickscope.tar.gz --strip-components=1
echo "perf_event_paranoid is $(</proc/sys/kernel/perf_event_paranoid)"

cat >server.py <<'PYTHON'
import select, zlib
for turn in range(60):
    select.select([], [], [], 0.2)
    if turn == 40:
        zlib.compress(bytes(range(251)) * 20_000, 9)
PYTHON
bin/tickscope record --scope tree -o trial.tks -- python3 server.py </dev/null
bin/tickscope explain trial.tks </dev/null | tee explained
grep --quiet '^Cause.*deflate' explained
