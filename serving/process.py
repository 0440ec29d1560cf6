"""Start and stop the service."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_cached
from reelgate.components.common.servers import answers, free_port, running
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.operations.service_heartbeat import heartbeat_file
from reelgate.components.registry.registry import Registry
from reelgate.serving.access import is_loopback
from reelgate.serving.settings import SETUP, TOKEN, Setup

SERVICE = "reelgate.serving.service:Service"
SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Running:
    url: str
    model: str | None
    problems: list[str]
    process: subprocess.Popen


@contextmanager
def serving(setup: Setup, host: str, port: int) -> Iterator[Running]:
    """The service, with its model loaded. A replica also starts without one, and waits for it."""
    home = WorkspaceDir(setup.home)
    _check_token(host)
    if not setup.follow:
        (registry := Registry(home)).checked(registry.resolve("production"))
    port = free_port(host, port)
    url = str(httpx.URL(scheme="http", host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port=port))
    setup = setup.model_copy(update={"name": f"{socket.gethostname()}-{port}"})
    (heartbeat := heartbeat_file(home, setup.name)).unlink(missing_ok=True)
    status: dict = {}

    def ready() -> bool:
        status.update(read_cached(heartbeat) or {})
        return bool(status.get("model") or status.get("problems")) and answers(f"{url}/livez")

    command = [sys.executable, "-m", "bentoml", "serve", SERVICE, "--host", host, "--port", str(port)]
    with running("The service", command, home.log, ready, home.state, **{SETUP: setup.model_dump_json()}) as process:
        if not status["model"] and not setup.follow:
            raise ReelgateError(status["problems"][0])
        yield Running(url, status["model"], status["problems"], process)


def _check_token(host: str) -> None:
    token, make = os.environ.get(TOKEN, "").strip(), "Make one with: openssl rand -hex 24"
    if not token and not is_loopback(host):
        raise ReelgateError(f"To listen on {host}, the service needs an API token in {TOKEN}. {make}")
    if token and (len(token) < SHORTEST_TOKEN or not token.isascii()):
        raise ReelgateError(f"{TOKEN} needs at least {SHORTEST_TOKEN} ASCII characters. {make}")
