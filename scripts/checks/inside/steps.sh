# Helpers for the checks that run inside a booted root.
# shellcheck shell=bash disable=SC2034

set -eEuo pipefail
trap 'echo "FAILED at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND"; journalctl -u "edge-mnn*" -n 30 --no-pager' ERR

home=/var/lib/edge-mnn

step() { printf '%4d s  %s\n' "$SECONDS" "$*"; }

# as USER COMMAND...: with the user's own group only, like a login from before the install.
as() { (cd / && setpriv --reuid "$1" --regid "$1" --clear-groups --reset-env "${@:2}"); }

# `! command` never trips `set -e`; this does.
not() { if "$@" >/tmp/refused 2>&1; then return 1; fi; }

eventually() {
    local until=$((SECONDS + 120))
    while ! "$@" >/dev/null 2>&1; do
        [ "$SECONDS" -lt "$until" ] || return 1
        sleep 0.3
    done
}

property() { systemctl show --value -p "$1" "${2:-edge-mnn}"; }

in_journal() { journalctl -u edge-mnn -o cat "${@:2}" | grep -- "$1" >/dev/null; }

rows() { as pi edge-mnn log --json | python3 -c 'import json, sys
for row in map(json.loads, sys.stdin): print(row["source"], row["text"], row["status"])'; }

logged() { rows | grep -x -- "$* ok" >/dev/null; }

installed_python() { /opt/edge-mnn/current/bin/python "$@"; }

# draw TEXT FILE
draw() {
    installed_python -c 'import sys, numpy
from edge_mnn.datasets.drawn import draw_picture
draw_picture(sys.argv[1], numpy.random.default_rng(1), 96).save(sys.argv[2])' "$@"
}
