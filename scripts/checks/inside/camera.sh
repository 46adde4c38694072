# The installed service, in its sandbox, on the real picamera2 and libcamera's virtual camera. Part of install.sh.
# shellcheck shell=bash disable=SC2154

camera_rows() { rows | sed -n 's/^camera //p' | tr '\n' ' '; }
camera_saw() { [[ $(camera_rows) == *"$1"* ]]; }

step "without picamera2 the camera says what to install"
as pi sed -i 's/^enabled = false/enabled = true\nfps = 10\nrest_seconds = 0.5/' "$home/config.toml"
systemctl reload edge-mnn
eventually in_journal 'apt install python3-picamera2' -p err

step "install picamera2"
site=$(python3 -c 'import site; print(site.getsitepackages()[0])')
awk '{ print "deb", $2, "trixie-backports main"; exit }' /etc/apt/sources.list >/etc/apt/sources.list.d/backports.list
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends -t trixie-backports \
    python3-libcamera libcamera-ipa python3-prctl >/dev/null 2>&1
installed_python -m pip install -q --root-user-action=ignore --target "$site" --no-deps \
    picamera2==0.3.38 videodev2 simplejpeg piexif
cp /src/scripts/checks/inside/off_pi.py "$site"
sed -i '1i import off_pi' "$site/picamera2/__init__.py"
echo 'off_pi.patch()' >>"$site/picamera2/__init__.py"
virtual=/usr/share/libcamera/pipeline/virtual/virtual.yaml
rm -f "$virtual"

step "a missing camera is one message, and the inbox goes on"
systemctl restart edge-mnn
eventually in_journal 'no camera number 0' -p err
not as pi edge-mnn status
grep -q 'no camera number 0' /tmp/refused
drop no-camera.png /srv/album

step "once it is there, its frames become rows"
# The virtual camera shows each JPEG for four frames, in a loop.
PYTHONPATH=/src installed_python - <<'END'
from pathlib import Path
from tests.support.film import Studio, save
studio = Studio()
for text in ("7", "58", "2047"):
    for frames in (studio.put(studio.write(text)), studio.still(36), studio.take(), studio.still(4)):
        save(frames, Path("/opt/frames"))
END
show() {
    printf '%s\n' Virtual0: '  supported_formats: [{width: 640, height: 480, frame_rates: [30]}]' \
        "  frames: {path: $1}" '  model: virtual' >"$virtual"
}
show /opt/frames
eventually camera_saw "7 ok 58 ok 2047 ok"
[[ $(camera_rows) =~ ^((7|58|2047)\ ok\ )+$ ]] # a machine that is very busy may sleep through a card
[ "$(journalctl -u edge-mnn -o cat | grep -c 'no camera number 0')" = 1 ]

step "a restart and a capture do not record the same card again"
systemctl stop edge-mnn
PYTHONPATH=/src installed_python -c '
from pathlib import Path
from tests.support.film import Studio, save
studio = Studio(1)
studio.card = studio.write("4506")
save(studio.still(4), Path("/opt/still"))'
show /opt/still
before=$(camera_rows)
systemctl start edge-mnn
eventually camera_saw "4506 ok"
systemctl restart edge-mnn
[[ $(as pi edge-mnn capture --json) == *'"text": "4506"'* ]]
[ "$(camera_rows)" = "${before}4506 ok " ]
installed_python /src/tests/support/usage.py "$(property MainPID)" --seconds 3 --most-mb 150

step "capture works without the service"
systemctl stop edge-mnn
as pi edge-mnn capture
as pi edge-mnn capture --output /home/pi/frame.jpg
[[ $(as pi edge-mnn read --json /home/pi/frame.jpg) == *'"text": "4506"'* ]]
[ "$(camera_rows)" = "${before}4506 ok 4506 ok " ]
systemctl start edge-mnn
