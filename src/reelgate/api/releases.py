"""Decide what is live, serve it, and tell what is and was."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reelgate.api.base import Base, PathLike
from reelgate.api.process import isolated
from reelgate.api.results import Decision, History, Result, table
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.operations import listings
from reelgate.components.registry.registry import Registry

if TYPE_CHECKING:
    import pandas as pd


class ReleaseMethods(Base):
    def models(self) -> "pd.DataFrame":
        """A row for each version of the model."""
        return table(self._listing(listings.models))

    @isolated
    def status(self) -> Result:
        """What is live, and the `warnings` that need someone's attention."""
        workspace = self._open()
        from reelgate.components.operations.status import status

        found = status(workspace)
        return Result(model=found["production"], **found)

    @isolated
    def history(self, at: str | date | None = None) -> History:
        """What was trained, judged, released and found. With `at`, it stops at that day or time."""
        events = Registry(self._open()).read()["history"]
        from reelgate.components.registry.history import last_release, moment_of, until

        if at is not None:
            events = until(events, moment_of(str(at)))
        return History(production=(last_release(events) or {}).get("model"), events=events)

    @isolated
    def gate(self, model: str) -> Decision:
        """Put a model before the gate. Nothing is promoted, and a model that is turned down is not an error."""
        registry = Registry(self._open())
        version = registry.resolve(model)
        from reelgate.components.gate.promotion import gate_lock
        from reelgate.components.operations import release
        from reelgate.components.settings.sections import read_settings

        with gate_lock(registry):
            release.judge(registry, version, read_settings(registry.workspace))
            return Decision(release.last_decision(registry, version))

    @isolated
    def promote(self, model: str, *, force: bool = False, reason: str = "") -> Result:
        """Put a model into production if the gate passes it. `force` overrides the gate, and needs a `reason`."""
        if force and not reason.strip():
            raise ReelgateError("--force needs --reason TEXT, which is kept in the history.")
        registry = Registry(self._open())
        version = registry.resolve(model)
        from reelgate.components.operations import release
        from reelgate.components.registry.history import last_release
        from reelgate.components.settings.sections import read_settings

        made = release.promote_on_request(registry, version, read_settings(registry.workspace), reason * force or None)
        event = made or last_release(registry.read()["history"]) or {}
        release.announce(registry)
        return Result(model=version, gate=event.get("gate"), reason=event.get("reason"), promoted=bool(made))

    @isolated
    def rollback(self, reason: str = "") -> Result:
        """Withdraw the production model, and bring back the one before it."""
        registry = Registry(self._open())
        from reelgate.components.gate.promotion import rollback
        from reelgate.components.operations.release import announce

        event = rollback(registry, reason)
        announce(registry)
        return Result(model=event["model"], withdrawn=event["replaced"])

    @isolated
    def shadow(self, model: str | None) -> str | None:
        """Let a candidate score live traffic beside production, or with None stop that. Returns its version."""
        registry = Registry(self._open())
        from reelgate.components.gate.promotion import set_shadow
        from reelgate.components.operations.release import announce

        set_shadow(registry, version := registry.resolve(model) if model and model.lower() != "off" else None)
        announce(registry)
        return version

    @isolated
    def audit(self, model: str = "production", *, output: PathLike | None = None) -> Result:
        """Write a folder with a model's card, data, settings, scores and history."""
        registry = Registry(self._open())
        version = registry.resolve(model)
        from reelgate.components.reports.audit_folder import write_audit
        from reelgate.components.settings.sections import read_settings

        folder = Path(output or registry.report(version).with_name("audit")).expanduser().resolve()
        write_audit(registry, version, read_settings(registry.workspace).operating_point, folder)
        return Result(model=version, folder=str(folder), report=str(folder / "index.html"))

    @isolated
    def build(self, model: str = "production", *, output: PathLike | None = None) -> Result:
        """Pack a model and the service as a Bento, by default in the folder `bento-VERSION`."""
        registry = Registry(self._open())
        version = registry.resolve(model)
        from reelgate.components.settings.sections import read_settings
        from reelgate.serving.bento import build_bento

        folder = Path(output or f"bento-{version}").expanduser().resolve()
        tag = build_bento(registry, version, read_settings(registry.workspace).serving, folder)
        return Result(model=version, bento=tag, folder=str(folder))

    @contextmanager
    def serve(self, host: str = "127.0.0.1", port: int = 3000, *, max_upload_mb: int = 5120) -> Iterator[Result]:
        """Serve the production model for the length of a `with` block, whose value has the `url` and the `model`.

        Port 0 takes any free port.
        """
        with closing(self._serve(host, port, max_upload_mb)) as service:
            yield next(service)

    @isolated
    def _serve(
        self, host: str, port: int, max_upload_mb: int, replica: dict[str, Any] | None = None
    ) -> Generator[Result, None, None]:
        """It yields once the service is up, and then runs until it is stopped."""
        from reelgate.components.settings.sections import Settings, read_settings
        from reelgate.serving.process import serving
        from reelgate.serving.settings import Setup

        here = WorkspaceDir(self.path) if replica else self._open()
        settings = Settings() if replica and not here.params.exists() else read_settings(here)
        setup = Setup(**replica or {"home": here.root}, max_upload_mb=max_upload_mb, serving=settings.serving)
        with serving(setup, host, port) as service:
            yield Result(url=service.url, model=service.model, problems=service.problems)
            service.process.wait()
        raise ReelgateError(f"The service stopped. See {WorkspaceDir(setup.home).log}.")
