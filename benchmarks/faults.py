"""Break a retrain in many ways, run it again, and compare with one that was left alone.

REELGATE_FAULTS may name some of FAULTS, separated by commas. It needs rclone and Postgres, and for the full disk the
right to mount.
"""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.common import Figures, Setting
from reelgate.components.common.files import file_hash
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.dvc import Dvc
from reelgate.components.data.store import Store
from reelgate.components.registry.registry import CORE, Registry
from tests.support import servers as parts
from tests.support.servers import REELGATE, wait_for
from tests.support.toy import CRASHES, broken_decoder, draw_pairs, toy_workspace

EPOCHS, PAIRS = 40, 25
OUTAGE = 30
MARK = "REELGATE_FAULT"


class Run:
    """`reelgate retrain`, in the background."""

    def __init__(self, workspace: WorkspaceDir, **variables: str) -> None:
        self.workspace, self.name = workspace, str(time.time_ns())
        self.output = workspace.root.parent / f"{workspace.root.name}-{self.name}.txt"
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [*REELGATE, "-C", workspace.root, "retrain"],
                env=os.environ | variables | {MARK: self.name},
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
            )

    def until(self, condition: Callable[[], Any]) -> "Run":
        wait_for(lambda: condition() or self.process.poll() is not None, 900, 0.02)
        assert self.process.poll() is None, f"it ended too soon:\n{self.output.read_text()}"
        return self

    def processes(self) -> list[psutil.Process]:
        return [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get(MARK) == self.name]

    def in_stage(self, stage: str) -> bool:
        with suppress(psutil.Error):
            family = psutil.Process(self.process.pid).children(recursive=True)
            return any(p.cmdline()[-2:] == ["reelgate.flows.stages", stage] for p in family)
        return False

    def stop(self, number: signal.Signals, group: bool = False) -> None:
        """Nothing that it started may live on, and production must be whole."""
        family = psutil.Process(self.process.pid).children(recursive=True)
        (os.killpg if group else os.kill)(self.process.pid, number)
        self.process.wait(120)
        with suppress(TimeoutError):
            wait_for(lambda: not any(map(_alive, [*family, *self.processes()])), 30)
        assert not (left := [p.cmdline() for p in [*family, *self.processes()] if _alive(p)]), left
        if (registry := Registry(self.workspace)).read()["production"]:
            registry.checked(registry.resolve("production"))

    def finish(self, status: int = 0) -> str:
        assert self.process.wait(1800) == status, self.output.read_text()
        assert "Traceback" not in self.output.read_text()
        return self.output.read_text()


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != "zombie"
    return False


def outcome(workspace: WorkspaceDir) -> dict[str, str]:
    registry = Registry(workspace)
    folder = registry.checked(version := registry.resolve("production"))
    return {"model": version} | {name: file_hash(folder / name) for name in CORE}


def clips(workspace: WorkspaceDir) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in workspace.cache.glob("clips/*/[!.]*.json")}


def epochs(workspace: WorkspaceDir) -> int:
    """How many were trained, by all runs together: each leaves a file for TensorBoard."""
    return len(list(workspace.reports.glob("tensorboard/*/events.*")))


def kill(workspace: WorkspaceDir, _folder: Path) -> Figures:
    """kill -9 of the command in each stage and in the gate, one run after another."""
    moments: dict[str, Callable[[Run], Any]] = {
        "plan": lambda run: run.in_stage("plan"),
        "extract": lambda _: len(clips(workspace)) > 60,
        "validate": lambda _: list(workspace.reports.glob(".partial-*")),
        "sweep": lambda _: epochs(workspace) > 6,
        "select": lambda _: (workspace.pipeline / "model/weights.safetensors").exists(),
        "evaluate": lambda _: list(workspace.cache.glob("scores/*/*.json")),
        "report": lambda run: run.in_stage("report"),
        "register": lambda _: Registry(workspace).folder("v1").exists(),
        "gate": lambda _: len(list(workspace.cache.glob("scores/*"))) > 1,
    }
    done: dict[Path, int] = {}
    for number, moment in enumerate(moments.values()):
        run = Run(workspace)
        run.until(lambda run=run, moment=moment: moment(run)).stop(signal.SIGKILL, group=bool(number % 2))
        done = clips(workspace) | done
    Run(workspace).finish()
    return {"kills": len(moments), "clips_redone": sum(clips(workspace)[path] != at for path, at in done.items())}


def interrupt(workspace: WorkspaceDir, _folder: Path) -> Figures:
    """Ctrl-C while faces are found, and while Ray trains."""
    for moment in (lambda: len(clips(workspace)) > 60, lambda: epochs(workspace) > 6):
        (run := Run(workspace).until(moment)).stop(signal.SIGINT, group=True)
        assert "Traceback" not in run.output.read_text()
    Run(workspace).finish()
    return {}


def truncation(workspace: WorkspaceDir, _folder: Path) -> Figures:
    """A checkpoint, a clip and a clip's record are cut short after a kill in the sweep."""
    Run(workspace).until(lambda: epochs(workspace) > 6).stop(signal.SIGKILL)
    hit = [next(workspace.cache.glob("trials/*/checkpoint.pt"))]
    trained = next(video.id for video in Store(workspace).current() if video.split == "train")
    hit += [*workspace.cache.glob(f"clips/*/{trained}.safetensors"), next(workspace.cache.glob("clips/*/[!.]*.json"))]
    for path in hit:
        os.truncate(path, path.stat().st_size // 2)
    Run(workspace).finish()
    return {"files": len(hit)}


def decoder(workspace: WorkspaceDir, folder: Path) -> Figures:
    """One more video, which could be added but crashes the decoder when faces are sought."""
    clip = draw_pairs(folder / "more", [999]) / "real/999.mp4"
    clip.write_bytes(clip.read_bytes().ljust(CRASHES, b"\0"))
    workspace.params.write_text(workspace.params.read_text() + "audit: {max_set_aside: 1}\n")
    subprocess.run(
        [*REELGATE, "-C", workspace.root, "data", "add", "more", clip.parent], check=True, capture_output=True
    )
    assert "crashes the decoder" in Run(workspace, **broken_decoder(folder)).finish()
    return {}


def full_disk(workspace: WorkspaceDir, folder: Path) -> Figures:
    """The workspace is on a small file system, which is filled while faces are found, and while Ray trains."""
    root, said = workspace.root, []
    root.rename(folder / "before")
    root.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "none", root], check=True)
    try:
        shutil.copytree(folder / "before", root, symlinks=True, dirs_exist_ok=True)
        for moment in (lambda: len(clips(workspace)) > 60, lambda: epochs(workspace) > 6):
            run = Run(workspace).until(moment)
            while run.process.poll() is None:  # again and again, since failed writes give room back
                with suppress(OSError), (root / "filler").open("ab", buffering=0) as filler:
                    while filler.write(bytes(2**16)):
                        pass
                time.sleep(0.02)
            said.append(re.findall("Error: (.*)", run.finish(status=1))[0])
            (root / "filler").unlink()
        Run(workspace).finish()
        shutil.copytree(root, folder / "after", symlinks=True)
    finally:
        subprocess.run(["umount", "--lazy", root], check=True)
    (folder / "after").rename(root)
    return {"said": said}


def outages(workspace: WorkspaceDir, folder: Path) -> Figures:
    """One run on a cluster. S3 is down in extraction and in the sweep, a node is lost, and Prefect is down twice."""
    with (
        parts.s3_server(folder) as s3,
        parts.postgres(folder) as database,
        parts.prefect_server(folder, database) as prefect,
        parts.RayCluster(workspace.root) as cluster,
    ):
        work = {name: cluster.add_node(name) for name in ("a", "b")}
        Dvc(workspace).run("remote", "add", "--default", "shared", "s3://bucket/data")
        workspace.params.write_text(workspace.params.read_text() + f"sweep: {{address: '{cluster.address}'}}\n")
        servers = {"AWS_ENDPOINT_URL": s3.url, "PREFECT_API_URL": f"{prefect.url}/api"}
        run = Run(workspace, **cluster.variables | servers)

        def outage(server: parts.Server, moment: Callable[[], Any]) -> None:
            run.until(moment)
            server.stop()
            time.sleep(OUTAGE)
            server.start()

        outage(s3, lambda: len(clips(workspace)) > 30)
        outage(prefect, lambda: run.in_stage("validate"))
        outage(s3, lambda: epochs(workspace) > 4)
        run.until(lambda: epochs(workspace) > 20 and list(work["b"].glob("*/*/trial")))
        cluster.lose_node("b")
        outage(prefect, lambda: run.in_stage("report"))
        run.finish()
    return {}


FAULTS = {fault.__name__: fault for fault in (kill, interrupt, truncation, decoder, full_disk, outages)}


def faults(setting: Setting) -> Figures:
    footage = draw_pairs(setting.scratch / "footage", range(PAIRS))

    def fresh(name: str) -> WorkspaceDir:
        workspace = toy_workspace(setting.scratch / name / "ws", footage, two_trials=True)
        workspace.params.write_text(
            workspace.params.read_text().replace("epochs: 12, draws: 16", f"epochs: {EPOCHS}, draws: 64")
        )
        return workspace

    Run(calm := fresh("calm")).finish()
    figures = {}
    for name in os.environ.get("REELGATE_FAULTS", ",".join(FAULTS)).split(","):
        found = FAULTS[name](workspace := fresh(name), setting.scratch / name)
        extra = epochs(workspace) - epochs(calm)
        figures[name] = found | {"same_result": outcome(workspace) == outcome(calm), "epochs_redone": extra}
        print(f"  {name}: {figures[name]}", flush=True)
    assert all(found["same_result"] for found in figures.values()), figures
    return figures
