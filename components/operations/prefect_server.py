"""Which Prefect server a run reports to: the configured one, a temporary one, or one of the workspace's own."""

import os
import secrets
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.servers import answers, free_port, running
from reelgate.components.common.workspace import WorkspaceDir

ADDRESS = "PREFECT_API_URL"


def configure(workspace: WorkspaceDir, home: str = "prefect") -> None:
    """Before Prefect is imported. A server that we start has its database in `home`."""
    defaults = {
        "PREFECT_HOME": str(workspace.state / home),
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
        "PREFECT_LOGGING_COLORS": "false",
        # The pauses double, so this rides out four minutes. A server that we start does not come back.
        "PREFECT_CLIENT_MAX_RETRIES": "7" if os.environ.get(ADDRESS) else "3",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def prepare_run(workspace: WorkspaceDir) -> None:
    """Without an address, start Prefect's temporary server. It must outlive a Ctrl-C, to hear how the run ended."""
    configure(workspace)
    from prefect.settings import PREFECT_API_URL

    if PREFECT_API_URL.value():
        return
    from prefect.server.api.server import SubprocessASGIServer

    def start() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # for this thread, and what it starts
        SubprocessASGIServer().start()

    (thread := threading.Thread(target=start, daemon=True)).start()
    thread.join()


def require_server() -> None:
    """Prefect's own error for a server that is down comes late, and as a traceback."""
    if not (url := os.environ.get(ADDRESS)):
        return
    try:
        httpx.get(f"{url.rstrip('/')}/health", timeout=10)
    except (httpx.TransportError, httpx.InvalidURL) as error:
        raise ReelgateError(
            f"The Prefect server at {url} does not answer ({error}). Start it, or unset {ADDRESS}."
        ) from None


def password_file(workspace: WorkspaceDir) -> Path:
    return workspace.state / "prefect-password"


@contextmanager
def own_server(workspace: WorkspaceDir, port: int) -> Iterator[str]:
    """On loopback, and with a password: a page in a browser could otherwise make it run any command."""
    configure(workspace, "prefect-server")
    if not (file := password_file(workspace)).exists() or not file.read_text():
        file.touch(mode=0o600)
        file.write_text(f"reelgate:{secrets.token_urlsafe(24)}")
    url = f"http://127.0.0.1:{(port := free_port('127.0.0.1', port))}"
    os.environ |= {
        ADDRESS: f"{url}/api",
        "PREFECT_API_AUTH_STRING": file.read_text(),
        "PREFECT_SERVER_API_AUTH_STRING": file.read_text(),
        "PREFECT_UI_STATIC_DIRECTORY": str(workspace.state / "prefect-server/ui"),
    }
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with running("The Prefect server", command, workspace.log, lambda: answers(f"{url}/api/health"), workspace.state):
        yield url
