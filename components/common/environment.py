"""Make the variables that company machines and batch schedulers set harmless to us and to our libraries."""

import atexit
import gc
import os
import shutil
import tempfile
from pathlib import Path

# These libraries report home unless told not to. What the user has set is left alone.
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "BENTOML_DO_NOT_TRACK": "true",
    "RAY_USAGE_STATS_ENABLED": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}
LOOPBACK = ("localhost", "127.0.0.1", "::1")
OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # set in hooks and CI; we would commit there
LONGEST_TMPDIR = 60  # a socket's path has at most 107 bytes, and Python's worker processes keep theirs in it


def prepare_process() -> None:
    """Call this before importing Prefect, DVC, Ray, BentoML or Great Expectations."""
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)  # or Python's last collection walks all of PyTorch, which takes over a second
    for name, value in NO_TELEMETRY.items():
        os.environ.setdefault(name, value)
    for name in OTHER_REPOSITORY:
        os.environ.pop(name, None)
    os.environ["MPLBACKEND"] = "agg"  # a notebook's is not installed here
    _bypass_proxy_on_loopback()
    if len(os.fsencode(tempfile.gettempdir())) > LONGEST_TMPDIR:
        (link := Path(tempfile.mkdtemp(dir="/tmp"), "tmp")).symlink_to(tempfile.gettempdir())
        atexit.register(shutil.rmtree, link.parent, ignore_errors=True)
        os.environ["TMPDIR"] = tempfile.tempdir = str(link)


def _bypass_proxy_on_loopback() -> None:
    """Libraries differ in which spelling they read. Downloads and webhooks still go through the proxy."""
    hosts = [host.strip() for name in ("no_proxy", "NO_PROXY") for host in os.environ.get(name, "").split(",")]
    bypassed = "*" if "*" in hosts else ",".join(dict.fromkeys(filter(None, [*hosts, *LOOPBACK])))
    os.environ |= {"no_proxy": bypassed, "NO_PROXY": bypassed}
