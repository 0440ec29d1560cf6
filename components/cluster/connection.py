"""Start Ray on this machine without letting it reach out, or join a cluster."""

import os
import secrets
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.parallel import cores
from reelgate.components.common.process_guard import remove_at_end

OBJECT_STORE_BYTES = 512 * 2**20  # trials read from disk; only lists of videos pass through Ray


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Ray reads these variables when it is imported, so import it inside this block."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    # Its socket paths must be short, so this folder cannot be in the workspace.
    scratch = Path(tempfile.mkdtemp(prefix="ray", dir="/tmp" if len(tempfile.gettempdir()) > 20 else None))
    remove_at_end(scratch)
    variables = {
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or it uploads the workspace
        "RAY_CHDIR_TO_TRIAL_DIR": "0",
        "TUNE_DISABLE_SIGINT_HANDLER": "1",  # or Ctrl-C would look like a finished sweep
        **({} if address else private_environment(scratch)),
    }
    with patch.dict(os.environ, variables):
        import ray

        try:
            if address:
                _join(ray, address)
            else:
                ray.init(
                    "local",
                    num_cpus=cores(),
                    num_gpus=0 if sys.platform == "darwin" else None,  # Ray counts Apple's, which is no CUDA device
                    include_dashboard=False,
                    log_to_driver=False,
                    object_store_memory=OBJECT_STORE_BYTES,
                    _temp_dir=str(scratch),
                )
            yield
        finally:
            ray.shutdown()
            shutil.rmtree(scratch, ignore_errors=True)


def _join(ray: Any, address: str) -> None:
    try:
        if (place := urlsplit(address if "://" in address else f"//{address}")).port:
            socket.create_connection((place.hostname, place.port), timeout=10).close()  # Ray would try for minutes
        ray.init(address, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ReelgateError(
            f"Cannot join Ray at {address}: {error}\n"
            "Check sweep.address, and that this machine is one of the cluster's nodes."
        ) from None


def private_environment(home: Path) -> dict[str, str]:
    # Without this file in its home folder, Ray asks the cloud providers' metadata services where it is.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    return {
        "HF_HOME": os.environ.get("HF_HOME", str(cache / "huggingface")),
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local")),
        "HOME": str(home),
        "RAY_ADDRESS": "",  # of some other cluster, which parts of Ray would turn to
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # stay on loopback, and ask no DNS server for our address
        **dict.fromkeys(["GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"], "lo0" if sys.platform == "darwin" else "lo"),
        "RAY_USAGE_STATS_ENABLED": os.environ.get("RAY_USAGE_STATS_ENABLED", "0"),
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN,
    }


_TOKEN = secrets.token_hex(32)  # Ray remembers the first that it reads, so one serves the whole process
