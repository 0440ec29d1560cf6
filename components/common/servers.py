"""Start a server as a process of its own, wait until it answers, and stop it."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.process_guard import guard

START_SECONDS, STOP_SECONDS = 180, 20


@contextmanager
def running(
    name: str, command: Sequence[str], log: Path, ready: Callable[[], bool], folder: Path, **variables: str
) -> Iterator[subprocess.Popen]:
    guard()
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C is for us, who may need the server while we wind up
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise ReelgateError(f"{name} did not start. See {log}.")
            time.sleep(0.2)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()


def answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False, verify=False).is_success  # plain HTTP: loading certificates is slow
    except httpx.TransportError:
        return False


def free_port(host: str, port: int) -> int:
    """Port 0 takes any free one."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        cause = str(error.strerror).split(" (while")[0]
        raise ReelgateError(f"Cannot listen on {host}:{port}: {cause}. Choose another --port.") from None
