# Fresh Debian roots, and real systemd in them. For the checks under scripts/checks/. Source it after common.sh.
# shellcheck shell=bash

# Bare roots are kept here between runs, if it is set.
roots=${EDGE_MNN_ROOTS:-}

need_packages() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    apt-get update -qq || say "Some package lists could not be fetched; going on with the old ones."
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y -o DPkg::Lock::Timeout=300 --no-install-recommends "$@" >/dev/null
}

# Set $work to a scratch folder that goes when the script ends.
make_work() {
    work=$(mktemp -d /var/tmp/edge-mnn-check.XXXXXX)
    trap 'rm -rf --one-file-system "$work"' EXIT
}

# This machine's Debian mirror; nothing if it has none.
mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# make_root SUITE: set $root to a fresh minimal Debian, with this checkout in /src.
make_root() {
    need_packages debootstrap systemd-container debian-archive-keyring
    root=$work/$1
    if [ "$roots" ] && [ -d "$roots/$1" ]; then
        cp -a "$roots/$1" "$root"
    else
        # shellcheck disable=SC2046
        debootstrap --variant=minbase --include=systemd,dbus,python3 "$1" "$root" $(mirror) >"$work/log" 2>&1 ||
            { tail "$work/log" >&2 && fail "debootstrap could not make a $1 root"; }
        if [ "$roots" ]; then mkdir -p "$roots" && cp -a "$root" "$roots/$1"; fi
    fi
    # Most of apt's time would go into files that nothing here opens.
    printf '%s\n' force-unsafe-io path-exclude=/usr/{include,lib/gcc,share/doc,share/locale}/\* \
        >"$root/etc/dpkg/dpkg.cfg.d/scratch"
    # What this machine trusts, the root must trust, to reach the same package servers.
    mkdir -p "$root/usr/local/share/ca-certificates" "$root/src"
    find /usr/local/share/ca-certificates -name '*.crt' -exec cp {} "$root/usr/local/share/ca-certificates" \;
    tar -C "$checkout" -c --exclude __pycache__ edge_mnn scripts systemd tests setup.cfg pyproject.toml README.md |
        tar -C "$root/src" -x
}

# boot SCRIPT [ARGUMENT...]: boot $root, run a script of the checkout in it, and power off. Fails if the script does.
boot() {
    cat >"$root/etc/systemd/system/check.service" <<END
[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff

[Service]
Type=oneshot
Environment=PIP_CERT=/etc/ssl/certs/ca-certificates.crt LANG=C.UTF-8
ExecStart=/bin/bash /src/$*
ExecStart=/bin/touch /passed
StandardOutput=append:/check.log
END
    rm -f "$root"/{passed,check.log}
    # The root shares this machine's network, for apt and pip. nspawn exits 0 whatever the script did.
    timeout 1500 systemd-nspawn --quiet --directory "$root" --machine "edge-mnn-check-$$" --boot --register=no \
        --keep-unit --link-journal=no --console=pipe systemd.unit=check.service </dev/null >"$work/log" 2>&1 || true
    cat "$root/check.log" || cat "$work/log"
    [ -e "$root/passed" ] || fail "$1 failed on ${root##*/}"
}
