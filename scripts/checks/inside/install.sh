# The life of an installation. scripts/checks/systemd runs this as root, inside a booted root.
# shellcheck shell=bash
. /src/scripts/checks/inside/steps.sh

install() { SUDO_USER=pi /src/scripts/install "$@"; }

# drop NAME [FOLDER]: an ordinary user drops a picture, and finds it in the log.
drop() {
    as pi cp /tmp/58.png "${2:-$home/inbox}/$1"
    eventually logged "$1" 58
}

useradd --create-home pi
useradd --create-home stranger
chmod 700 /home/pi

if [ -d /released ]; then . /src/scripts/checks/inside/upgrade.sh; fi

step "install"
install | tee /tmp/said
grep -q "^sample-42.png  *42 " /tmp/said
grep -q "$home/inbox" /tmp/said
grep -q "$home/config.toml" /tmp/said
[ "$(stat -c %U "/proc/$(property MainPID)/task")" = edge-mnn ]
[ "$(property StatusText)" ]
installed_python -c 'import numpy; assert numpy.__file__.startswith("/usr/lib/"); import cv2, watchdog'
not systemctl is-enabled edge-mnn-web
for unit in edge-mnn edge-mnn-web; do
    systemd-analyze verify --recursive-errors=no "$unit.service"
    systemd-analyze security --threshold=20 "$unit.service" | tail -n 1
done

step "an ordinary user drops pictures, and uses the commands"
draw 58 /tmp/58.png
drop first.png
command install -D -m 644 /tmp/58.png /tmp/tree/fourth.png
eventually in_journal 'first.png.*58' -p info..info
as pi mkdir "$home/inbox/monday"
drop monday/second.png
as pi sh -c "mkdir -p -m 700 ~/pile && cp /tmp/58.png ~/pile/third.png && chmod 600 ~/pile/* && mv ~/pile $home/inbox"
eventually logged pile/third.png 58
as pi cp -r /tmp/tree "$home/inbox"
eventually logged tree/fourth.png 58
eventually test ! -e "$home/inbox/tree/fourth.png"
as pi edge-mnn status
as pi edge-mnn correct 1 --accept
as pi edge-mnn models
as pi edge-mnn log --xlsx /home/pi/readings.xlsx
as pi cmp /tmp/58.png "$(find "$home/archive" -name 'first*')"

step "links in the inbox give the service no right to other files"
as pi sh -c "umask 077 && cp /tmp/58.png ~/private.png && ln ~/private.png $home/inbox/hard.png && ln -s ~ $home/inbox/soft"
eventually in_journal 'hard.png stays in the inbox.*chmod'
as pi sh -c "umask 077 && cp /tmp/58.png ~/own.png && mv ~/own.png $home/inbox"
eventually logged own.png 58
install >/dev/null
[[ $(getfacl -p /home/pi /home/pi/private.png) != *edge-mnn* ]]
rm "$home"/inbox/{hard.png,soft}

step "another user can read nothing"
not as stranger ls "$home"
not as stranger cat "$home/history.sqlite"
not as stranger edge-mnn log --home "$home"

step "the commands work while the service is stopped, and leave it able to start"
systemctl stop edge-mnn
[ "$(property Result)" = success ]
as pi edge-mnn correct 2 85
not as pi edge-mnn status
as pi cp /tmp/58.png "$home/inbox/waiting.png"
systemctl start edge-mnn
eventually logged waiting.png 58

step "bad settings are reported, and the old stay in force"
pid=$(property MainPID)
cp "$home/config.toml" /tmp/good.toml
echo 'rotat = 90' | as pi tee -a "$home/config.toml" >/dev/null
systemctl reload edge-mnn
eventually in_journal "config.toml.*camera.rotat'.*camera.rotate" -p warning
drop reloaded.png
not install # it must not stop a service that could not start again
[ "$(property MainPID)" = "$pid" ]
as pi tee "$home/config.toml" </tmp/good.toml >/dev/null

step "a history that is moved away and put back is taken up again"
as pi mv "$home/history.sqlite" "$home/aside.sqlite"
eventually in_journal 'history.sqlite was moved'
as pi mv "$home/aside.sqlite" "$home/history.sqlite"
drop put-back.png
[ "$(property MainPID)" = "$pid" ]

step "a service that hangs is restarted"
mkdir /run/systemd/system/edge-mnn.service.d
printf '[Service]\nWatchdogSec=8\nRestartSec=0\n' >/run/systemd/system/edge-mnn.service.d/sooner.conf
systemctl daemon-reload
systemctl restart edge-mnn
kill -STOP "$(property MainPID)"
eventually in_journal 'Watchdog timeout'
drop after-hang.png
[ "$(property NRestarts)" = 1 ]
rm -r /run/systemd/system/edge-mnn.service.d

step "an upgrade whose service does not start leaves the old version running"
old=$(readlink /opt/edge-mnn/current)
cp /src/systemd/edge-mnn.service /tmp/good.service
sed -i 's/ serve$/ serve --nonsense/' /src/systemd/edge-mnn.service
not install
grep -q 'before is still running' /tmp/refused
[ "$(readlink /opt/edge-mnn/current)" = "$old" ]
cmp /tmp/good.service /etc/systemd/system/edge-mnn.service
drop after-failure.png
cp /tmp/good.service /src/systemd/edge-mnn.service

step "an upgrade keeps data and settings; --web opens the page"
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
printf '\n[web]\nport = %s  # mine\n' "$port" | as pi tee -a "$home/config.toml" >/dev/null
rows >/tmp/rows
# Building takes long, and upgrade.sh has seen a new version replace an old one.
[ -d /released ] || sed -i 's/^__version__ = .*/__version__ = "99.0"/' /src/edge_mnn/__init__.py
install --web | tee /tmp/said | sed 's/\?.*//'
[ -d /released ] || [[ $(as pi edge-mnn --version) == *99.0 && ! -e $old ]]
rows | cmp - /tmp/rows
grep -q '# mine' "$home/config.toml"
grep -q 'open to your LAN' /tmp/said
python3 - "$(sed -n 's|^ *Page: *http://[^:]*|http://127.0.0.1|p' /tmp/said)" <<'END'
import sys, urllib.request
page = urllib.request.build_opener(urllib.request.HTTPCookieProcessor()).open(sys.argv[1]).read().decode()
assert "after-failure.png" in page, page
END
not as stranger cat "$home/web-secret"

step "an inbox elsewhere is one step, also on a stick that is pulled out and put back"
plug() { mount --mkdir -t tmpfs stick /mnt/stick && command install -d -o pi -g edge-mnn -m 770 /mnt/stick/scans; }
plug
install --inbox /mnt/stick/scans >/dev/null
umount --lazy /mnt/stick
eventually in_journal 'scans is not there'
plug
drop from-stick.png /mnt/stick/scans
for folder in "/home/pi/my 100% scans" /srv/scans; do
    command install -d -o pi "$folder"
    install --inbox "$folder" >/dev/null
    drop "from-${folder:1:3}.png" "$folder"
    eventually test ! -e "$folder/from-${folder:1:3}.png"
done

step "a folder that already holds pictures is emptied only when the user says so"
command install -D -o pi /tmp/58.png /srv/album/old.png
install --inbox /srv/album | grep 'Problem:.*already holds 1 picture'
[ -e /srv/album/old.png ]
install --move >/dev/null
eventually logged old.png 58
systemctl -q is-active edge-mnn-web

if [ "$1" = trixie ]; then . /src/scripts/checks/inside/camera.sh; fi

step "a backup of the running service is a home"
as pi /src/scripts/backup /home/pi/backup
diff <(as pi edge-mnn log --csv --home /home/pi/backup | sed "s|/home/pi/backup|$home|") <(as pi edge-mnn log --csv)
diff -r "$home/archive" /home/pi/backup/archive

step "and can be restored"
rows >/tmp/rows
systemctl stop edge-mnn edge-mnn-web
rm -r "$home"/history.sqlite* "$home/archive"
cp -R /home/pi/backup/. "$home"
install >/dev/null
rows | cmp - /tmp/rows
drop restored.png /srv/album

step "uninstall keeps the data, unless told otherwise"
/src/scripts/uninstall
not systemctl is-active edge-mnn edge-mnn-web
[ ! -e /usr/local/bin/edge-mnn ]
[ ! -e /opt/edge-mnn ]
as pi test -s "$home/history.sqlite"
/src/scripts/uninstall --purge
[ ! -e "$home" ]
[ -d /srv/scans ]
not getent passwd edge-mnn
step "passed"
