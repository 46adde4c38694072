# From a running 093bd19 that has data, to this checkout. install.sh sources it, and then starts with no home.
# shellcheck shell=bash disable=SC2154

step "the last release runs, and has a form, a correction, a model of its own, and a file that waits"
SUDO_USER=pi /released/scripts/install >/dev/null
PYTHONPATH=/src draw 58 /tmp/58.png
printf '[fields.student]\nlength = 2\n' | as pi tee "$home/forms/exam.toml" >/dev/null
printf '\n[archive]\nmax_days = 90  # mine\n' | as pi tee -a "$home/config.toml" >/dev/null
as pi mkdir -p "$home/inbox/exam"
drop exam/old.png
as pi edge-mnn correct 2 85
installed_python -c 'import sys
from edge_mnn import NeuralNetwork
network = NeuralNetwork(784, 10, 10, 0.1, seed=1)
network.save(f"{sys.argv[1]}/models/{network.name}.npz")
print(network.name)' "$home" >/tmp/model
as pi edge-mnn models use "$(cat /tmp/model)"
as pi edge-mnn log --json >/tmp/old-rows
kept() { (cd "$home" && find config.toml forms models archive -type f -exec sha256sum {} + | sort); }
kept >/tmp/old-files

step "an upgrade that fails after it has changed the history's format leaves the release running"
cp /src/systemd/edge-mnn.service /tmp/good.service
sed -i 's|^ExecReload=|ExecStartPost=/bin/false\n&|' /src/systemd/edge-mnn.service
not install
grep -q 'before is still running' /tmp/refused
as pi edge-mnn log --json | cmp - /tmp/old-rows
cp /tmp/good.service /src/systemd/edge-mnn.service

step "after the upgrade, all of it is there"
as pi touch "$home/inbox/exam/waiting.png"
old=$(readlink /opt/edge-mnn/current)
install >/dev/null
[ ! -e "$old" ]
kept | cmp - /tmp/old-files
as pi edge-mnn log --json | python3 -c 'import json, sys
old, new = ([json.loads(line) for line in lines] for lines in (open("/tmp/old-rows"), sys.stdin))
assert [row["correction"] for row in old] == [None, "85"], old
assert all(before.items() <= after.items() for before, after in zip(old, new, strict=True)), (old, new)'
as pi edge-mnn status | grep "^model  *$(cat /tmp/model)"
as pi edge-mnn models rollback
drop exam/waiting.png
[ ! -e "$home/history-before-upgrade.sqlite" ]

mv /opt/edge-mnn /opt/built # which spares the next install the building
/src/scripts/uninstall --purge >/dev/null
mv /opt/built /opt/edge-mnn
