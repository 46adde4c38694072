# Where an installation lies. For scripts/install and scripts/uninstall.
# shellcheck shell=bash disable=SC2034

account=edge-mnn
home=/var/lib/edge-mnn
versions=/opt/edge-mnn # one venv for each version, and the link `current`
launcher=/usr/local/bin/edge-mnn
units=/etc/systemd/system
unit_files=(edge-mnn.service edge-mnn-web.service edge-mnn-access.path edge-mnn-access.service)
inbox_drop_ins=("$units"/edge-mnn{,-web}.service.d/inbox.conf)

take_lock() {
    exec 9>/run/edge-mnn-install.lock
    flock -n 9 || fail "another install or uninstall is running: wait for it to end"
}
