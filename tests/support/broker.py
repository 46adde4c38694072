"""A real mosquitto on a free loopback port, and its stock client as a collector."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess

from tests.support.service import wait_for

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")


class Broker:
    """It keeps sessions and retained messages in `folder`, as Debian's set-up does."""

    def __init__(self, folder):
        self.folder, self.process, self._collectors = folder, None, []
        self._reservation = socket.socket()  # bound but not listening: nobody else is given the port while it is down
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]

    def start(self, config="allow_anonymous true"):
        lines = [f"user {getpass.getuser()}", "persistence true", f"persistence_location {self.folder}/"]
        lines += ["max_queued_messages 100000", f"listener {self.port} 127.0.0.1", config]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        with (self.folder / "mosquitto.log").open("w") as log:
            self.process = subprocess.Popen([MOSQUITTO, "-c", self.folder / "mosquitto.conf"], stderr=log)
        wait_for(lambda: " running" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(30)

    def close(self):
        for process in [*self._collectors, *filter(None, [self.process])]:
            process.kill()
            process.wait()
        self._reservation.close()

    @property
    def log(self):
        return (self.folder / "mosquitto.log").read_text()

    def client(self, program, *options):
        return [program, "-h", "127.0.0.1", "-p", str(self.port), *options]

    def collect(self, *options, topic="#"):
        """Start `mosquitto_sub` with a lasting session, and wait until it has subscribed."""
        name = f"collector{len(self._collectors)}"
        command = self.client("mosquitto_sub", *options, "-c", "-i", name, "-q", "1", "-v", "-t", topic)
        subprocess.run([*command, "-E"], check=True, stdout=subprocess.DEVNULL, timeout=60)
        with (self.folder / name).open("w") as output:
            self._collectors.append(subprocess.Popen(command, stdout=output))
        return Collected(self.folder / name)


class Collected:
    def __init__(self, file):
        self.file = file

    def messages(self):
        """Each topic and payload so far."""
        return [line.split(" ", 1) for line in self.file.read_text().split("\n")[:-1]]

    def on(self, ending):
        return [payload for topic, payload in self.messages() if topic.endswith(ending)]

    def last(self, ending):
        """The newest JSON on the topic that ends so, or {}."""
        return json.loads(["{}", *self.on(ending)][-1])

    def readings(self, at_least=0):
        """Wait for so many events, and return each once, in the order in which they first came."""

        def distinct():
            return list({event["id"]: event for event in map(json.loads, self.on("/reading"))}.values())

        wait_for(lambda: len(distinct()) >= at_least)
        return distinct()
