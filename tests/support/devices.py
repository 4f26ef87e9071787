"""Real sources of live input: a sound server, a video file and a pseudo-terminal."""

import os
import subprocess
import time
from contextlib import contextmanager

import av


def write_film(path, pictures, rate=30, codec="png", pixels="rgb24"):
    """Of (height, width, 3) bytes. The default codec loses nothing."""
    with av.open(str(path), "w") as film:
        stream = film.add_stream(codec, rate)
        (stream.height, stream.width, _), stream.pix_fmt = pictures[0].shape, pixels
        for picture in pictures:
            film.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        film.mux(stream.encode())
    return path


class SoundServer:
    """PulseAudio on a socket of its own. Its microphone hears what is played."""

    def __init__(self, folder):
        self.socket = folder / "socket"
        self.for_qt = {
            "PULSE_SERVER": f"unix:{self.socket}",
            "PULSE_COOKIE": str(folder / "cookie"),
            "QT_AUDIO_BACKEND": "pulseaudio",
        }
        homes = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(folder))
        self._environment = {"PATH": os.environ["PATH"], **homes, **self.for_qt}
        self._process = subprocess.Popen(
            [
                *("setpriv", "--pdeathsig", "TERM", "pulseaudio", "-n", "--exit-idle-time=-1"),
                *("--use-pid-file=no", "--disable-shm", "--realtime=no", "--high-priority=no"),
                *("-L", f"module-native-protocol-unix auth-anonymous=1 socket={self.socket}"),
                *("-L", "module-null-sink sink_name=room rate=16000 channels=1 norewinds=1"),
            ],
            env=self._environment,
            stderr=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + 20
        while not (self.socket.exists() and "room" in self.ask("list", "short", "sinks")):
            assert time.monotonic() < deadline, "PulseAudio did not start"
            time.sleep(0.05)

    def ask(self, *words):
        command = ["pactl", *words]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True).stdout

    def plug_in(self, name="Mic"):
        """Gives the plug."""
        names = f"source_name={name}", f"source_properties=device.description={name}"
        return self.ask("load-module", "module-remap-source", "master=room.monitor", *names).strip()

    def unplug(self, plug="module-remap-source"):
        """Without a plug, all microphones."""
        self.ask("unload-module", plug)

    @property
    def is_heard(self):
        """Whether any program has a source open. The microphone itself listens to the room."""
        return "protocol-native" in self.ask("list", "short", "source-outputs")

    @contextmanager
    def playing(self, *arguments, **pipes):
        command = ["paplay", "--device=room", "--latency-msec=20", *map(str, arguments)]
        with subprocess.Popen(command, env=self._environment, **pipes) as player:
            try:
                yield player
            finally:
                player.terminate()

    def close(self):
        with self._process:
            self._process.terminate()


class Board:
    """What is printed here comes out of the port `name`."""

    def __init__(self):
        self._end, port = os.openpty()
        self.name = os.ttyname(port)
        os.close(port)

    def print(self, text):
        os.write(self._end, text.encode())

    @property
    def is_heard(self):
        return any(os.path.realpath(each.path) == self.name for each in os.scandir("/proc/self/fd"))

    def unplug(self):
        if self._end is not None:
            os.close(self._end)
        self._end = None
