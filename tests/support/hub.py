"""A stand-in for the Hugging Face hub on this computer, with made-up weights."""

import hashlib
import socket
import threading
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import close_session, constants
from safetensors.numpy import save

from cnnstudio.formats.gallery import gallery


@cache
def made_up(name):
    """The tensors that a gallery network asks for."""
    rng, tensors = np.random.default_rng(0), {}

    def draw(key, shape):
        values = rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        tensors[key] = (values if shape[1:] else 0.5 + np.abs(values) / 4).astype(np.float32)
        return tensors[key]

    gallery()[name].build(draw)
    return tensors


class Hub(ThreadingHTTPServer):
    """Serves mobilenet. While `flowing` is clear, a download stalls half way."""

    daemon_threads = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.file, self.requests = save(made_up("mobilenet")), []
        self.flowing = threading.Event()
        self.flowing.set()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers.get("Authorization")))
        is_known = (
            self.path == f"/{gallery()['mobilenet'].repository}/resolve/main/model.safetensors"
        )
        self.send_response(200 if is_known else 404)
        self.send_header("Content-Length", str(len(hub.file) * is_known))
        self.send_header("ETag", f'"{hashlib.sha256(hub.file).hexdigest()}"')
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return is_known

    def do_GET(self):
        hub = self.server
        with suppress(ConnectionError):  # the download was cancelled
            if self.do_HEAD():
                self.wfile.write(hub.file[: len(hub.file) // 2])
                hub.flowing.wait()
                self.wfile.write(hub.file[len(hub.file) // 2 :])

    def log_message(self, *_):
        pass


@contextmanager
def _pointed_at(port, cache):
    """The library reads its environment once, so its constants are set too."""
    address, before = f"http://127.0.0.1:{port}", set(threading.enumerate())
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        patch.delenv("CNNSTUDIO_WEIGHTS", raising=False)
        patch.setattr(constants, "ENDPOINT", address)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        patch.setattr(constants, "HF_HUB_CACHE", str(cache))
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        close_session()
        try:
            yield
        finally:
            for thread in set(threading.enumerate()) - before:
                if thread.daemon:
                    thread.join(10)
            close_session()


@contextmanager
def serving(cache):
    with Hub() as hub:
        thread = threading.Thread(target=hub.serve_forever, args=(0.02,))
        thread.start()
        try:
            with _pointed_at(hub.server_port, cache):
                try:
                    yield hub
                finally:
                    hub.flowing.set()
        finally:
            hub.shutdown()
            thread.join()


@contextmanager
def offline(cache, is_silent=False):
    """A port of our own that refuses every connection, or takes it and never answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if is_silent:
            held.listen()
        with _pointed_at(held.getsockname()[1], cache):
            yield
