"""Start and stop the service."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import Workspace
from reelgate.components.release.registry import Registry

WORKSPACE_VARIABLE, UPLOAD_VARIABLE = "REELGATE_WORKSPACE", "REELGATE_MAX_UPLOAD_MB"
START_SECONDS, STOP_SECONDS = 180, 20


@dataclass(frozen=True)
class Running:
    url: str
    model: str
    process: subprocess.Popen


@contextmanager
def serving(workspace: Workspace, host: str, port: int, max_upload_mb: int) -> Iterator[Running]:
    """The service, ready for requests. Port 0 takes any free one."""
    registry = Registry(workspace)
    model = registry.resolve("production")
    if not registry.folder(model).is_dir():
        raise ReelgateError(f"{registry.folder(model)} is missing. Restore it, or promote another model.")
    port = _free_port(host, port)
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = str(httpx.URL(scheme="http", host=reachable, port=port))
    command = [sys.executable, "-m", "bentoml", "serve", "reelgate.serving.service:Service"]
    variables = {
        WORKSPACE_VARIABLE: str(workspace.root),
        UPLOAD_VARIABLE: str(max_upload_mb),
    }
    with workspace.log.open("ab") as log:
        process = subprocess.Popen(
            [*command, "--host", host, "--port", str(port)],
            cwd=workspace.state,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        _wait_until_ready(url, process, workspace)
        yield Running(url, model, process)
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()


def _free_port(host: str, port: int) -> int:
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        cause = str(error.strerror).split(" (while")[0]
        raise ReelgateError(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None


def _wait_until_ready(url: str, process: subprocess.Popen, workspace: Workspace) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/readyz", trust_env=False).is_success:
                return
        time.sleep(0.3)
    raise ReelgateError(f"The service did not start. See {workspace.log}.")
