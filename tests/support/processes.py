"""Servers that run as processes of their own, on loopback."""

import socket
import subprocess
import time
from contextlib import contextmanager

import requests

from tests.support.cli import HEARTCARD


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(*arguments, url, cwd, log):
    """`heartcard serve` or `demo`, as a process of its own that has answered /health."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            [HEARTCARD, *map(str, arguments)], cwd=cwd, stdout=output, stderr=output, start_new_session=True
        )
    try:
        _wait_until_healthy(url, process, log)
        yield process
    finally:
        process.terminate()
        process.wait(30)


def _wait_until_healthy(url, process, log):
    for _ in range(900):
        assert process.poll() is None, log.read_text()
        try:
            if requests.get(f"{url}/health", timeout=30).ok:
                return
        except requests.ConnectionError:
            pass
        time.sleep(0.1)
    raise AssertionError(f"{url} never became healthy")
