# What the shell scripts share. Source it.
# shellcheck shell=bash disable=SC2034

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export PIP_DISABLE_PIP_VERSION_CHECK=1

say() { printf '%s\n' "$*" >&2; }

fail() {
    say "Error: $*"
    exit 1
}

# Print the calling script's opening comment.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

wrong_usage() {
    say "Error: $*; see $0 --help"
    exit 2
}

need_root() { [ "$(id -u)" = 0 ] || fail "this needs root: run \`sudo $0\`"; }

# system_pins PYTHON: pip constraints that keep the system's libraries. Another numpy would break picamera2.
system_pins() {
    "$1" -I -c '
from importlib.metadata import distributions
for name in ("numpy", "scipy", "Pillow"):
    for found in distributions(name=name):
        print(f"{name}=={found.version}")
        if name == "numpy" and found.version.startswith("1."):
            print("opencv-python-headless<4.12")  # later ones need numpy 2, and pip would fetch each to find that out
        break'
}

# make_venv EXTRA: set $venv to the checkout's venv, with the package and that extra in it.
make_venv() {
    local python=${PYTHON:-python3} options=() stamp
    venv=${EDGE_MNN_VENV:-$checkout/.venv}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        fail "edge_mnn needs Python 3.11 or newer: install it, and name it in PYTHON if it is not python3"
    stamp=$({ cat "$checkout/setup.cfg"; echo "$checkout"; "$python" -V; } | cksum)
    [ "$(cat "$venv/has-$1" 2>/dev/null)" != "$stamp" ] || return 0

    say "Setting up $venv ..."
    if "$python" -I -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("picamera2"))'; then
        options=(--system-site-packages)
    fi
    "$python" -m venv ${options[@]+"${options[@]}"} "$venv" >/dev/null ||
        fail "cannot make a venv in $venv: on Debian, run \`sudo apt install python3-venv\`"
    if [ ${#options[@]} -gt 0 ]; then system_pins "$python"; fi >"$venv/pins.txt"
    "$venv/bin/python" -m pip install -qq --prefer-binary --constraint "$venv/pins.txt" --editable "${checkout}[$1]" ||
        fail "pip could not install edge_mnn: fix what it says above, and run this again"
    # `all` leaves it out on Arm, where only a 64-bit system has a wheel.
    if [ "$(uname -m)" = aarch64 ]; then
        "$venv/bin/python" -m pip install -qq --only-binary :all: --constraint "$venv/pins.txt" onnxruntime 2>/dev/null || true
    fi
    echo "$stamp" >"$venv/has-$1"
}
