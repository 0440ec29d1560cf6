"""Real servers on loopback, for the tests and the benchmarks: S3, Postgres, Prefect and a Ray cluster."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from reelgate.components.cluster.connection import private_environment
from reelgate.components.common.environment import NO_TELEMETRY
from reelgate.components.common.servers import free_port

# Whatever is not told of our S3 server finds a closed port on loopback, and never Amazon.
NO_AMAZON = {"AWS_ENDPOINT_URL": "http://127.0.0.1:9", "AWS_EC2_METADATA_DISABLED": "true"}
KEYS = NO_AMAZON | {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"}
REELGATE = [sys.executable, "-m", "reelgate"]


def wait_for(condition: Callable[[], Any], seconds: float = 300, pause: float = 0.1) -> Any:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing came within {seconds} s")
        time.sleep(pause)
    return found


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def end_family(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [own := psutil.Process(pid), *own.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()


class Server:
    """One that can be killed and started again, on the same port and files."""

    def __init__(self, command: Sequence[Any], port: int | None, log: Path, **options: Any) -> None:
        self.command, self.port, self.log, self.options = [*map(str, command)], port, log, options
        self.url = f"http://127.0.0.1:{port}"

    def start(self) -> "Server":
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        wait_for(lambda: not self.port or listens(self.port) or self.process.poll() is not None)
        if self.process.poll() is not None:
            raise RuntimeError(self.log.read_text())
        return self

    def stop(self, *_: Any) -> None:
        end_family(self.process.pid)
        self.process.wait()

    __enter__, __exit__ = start, stop


def s3_server(folder: Path) -> Server:
    """With a bucket called `bucket`, which is the folder s3/bucket."""
    (folder / "s3/bucket").mkdir(parents=True)
    port = free_port("127.0.0.1", 0)
    command = ["rclone", "serve", "s3", folder / "s3", "--addr", f"127.0.0.1:{port}", "--auth-key", "key,secret"]
    return Server([*command, "--config", os.devnull, "--cache-dir", folder / "rclone"], port, folder / "s3.log")


def postgres_programs() -> Path | None:
    found = [*filter(None, [shutil.which("initdb")]), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return Path(found[0]).resolve().parent if found else None


@contextmanager
def postgres(folder: Path) -> Iterator[str]:
    programs, port = postgres_programs(), free_port("127.0.0.1", 0)
    assert programs
    with tempfile.TemporaryDirectory(dir="/tmp") as data:
        options: dict[str, Any] = {"cwd": data}
        if not os.geteuid():  # it refuses to run as root
            shutil.chown(data, "nobody")
            options["user"] = "nobody"
        initialise = [programs / "initdb", data, "--username=prefect", "--auth=trust", "--no-sync"]
        subprocess.run(initialise, check=True, capture_output=True, **options)
        command = [programs / "postgres", "-D", data, "-p", port, "-h", "127.0.0.1", "-k", data, "-F"]
        with Server(command, port, folder / "postgres.log", **options):
            ready = [programs / "pg_isready", "--host=127.0.0.1", f"--port={port}", "--quiet"]
            wait_for(lambda: not subprocess.run(ready).returncode)
            yield f"postgresql+asyncpg://prefect@127.0.0.1:{port}/postgres"


def prefect_server(folder: Path, database: str) -> Server:
    port = free_port("127.0.0.1", 0)
    variables = {"PREFECT_HOME": str(folder / "prefect"), "PREFECT_SERVER_DATABASE_CONNECTION_URL": database}
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"]
    return Server(command, port, folder / "prefect.log", env=os.environ | NO_TELEMETRY | variables)


NODES = """
import json, os, sys
from ray.cluster_utils import Cluster

os.environ["RAY_enable_autoscaler_v2"] = "1"  # as under `ray start`
small, cores = {"object_store_memory": 150 * 2**20}, os.sched_getaffinity(0)
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
print("said", cluster.address, flush=True)
for line in sys.stdin:
    node = json.loads(line)
    os.environ["REELGATE_WORK"] = node.pop("work")
    os.sched_setaffinity(0, node.pop("cores") or cores)
    print("said", cluster.add_node(**node, **small).all_processes["raylet"][0].process.pid, flush=True)
"""
HIDING = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']


class RayCluster(ExitStack):
    """A head with no CPUs, and nodes with a work folder each. Where it may, it hides one folder from them all."""

    def __init__(self, hidden: Path, variables: Mapping[str, str] = KEYS) -> None:
        super().__init__()
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)))
        # Whoever joins needs these too. They keep Ray on loopback.
        self.variables = {**NO_TELEMETRY, **variables, **private_environment(self.home), "RAY_TMPDIR": str(self.home)}
        hiding = [*HIDING, str(hidden)]
        self.hides = bool(shutil.which("unshare")) and not subprocess.run([*hiding, "true"]).returncode
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [*(hiding if self.hides else []), sys.executable, "-c", NODES]
        self.process = self.enter_context(
            subprocess.Popen(command, env=os.environ | self.variables, cwd=self.home, **pipes)
        )
        self.callback(end_family, self.process.pid)
        self.address, self.raylets = self._said(), {}

    def add_node(self, name: str, gpus: int = 0, cores: Sequence[int] = ()) -> Path:
        """With one CPU. A node need not have the GPUs that it claims for Ray to place work by them."""
        node = {"work": str(self.home / name), "cores": cores, "num_cpus": 1, "num_gpus": gpus}
        print(json.dumps(node), file=self.process.stdin, flush=True)
        self.raylets[name] = int(self._said())
        return self.home / name

    def lose_node(self, name: str) -> None:
        end_family(self.raylets.pop(name))

    def _said(self) -> str:
        return next(line for line in self.process.stdout or () if line.startswith("said")).split()[1]


@contextmanager
def served(*arguments: Any, before: Sequence[str] = (), **variables: str) -> Iterator[tuple[str, subprocess.Popen]]:
    """`reelgate ARGUMENTS --port 0`, and the address that it prints."""
    command = [*before, *REELGATE, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | variables) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().split()[-1], process
        finally:
            process.terminate()
