"""Keep a workspace running: schedules, the remote, the disk, and a check of everything."""

from dataclasses import asdict
from typing import Literal

from reelgate.api.base import Base, one_of
from reelgate.api.process import isolated
from reelgate.api.results import Result
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.lock import locked
from reelgate.components.registry.publisher import publishes
from reelgate.components.registry.registry import Registry


class OperationMethods(Base):
    @isolated
    def schedule(self, now: Literal["reevaluate", "retrain", "monitor"] | None = None, *, port: int = 4200) -> None:
        """Run one scheduled job now. Without `now`, run all of them at their times until you interrupt it."""
        one_of("now", now, "reevaluate", "retrain", "monitor", None)
        workspace = self._open()
        from reelgate.flows import deployments

        return deployments.run_now(workspace, now) if now else deployments.schedule(workspace, port)

    @isolated
    def push(self, *, take_over: bool = False, wait: bool = False) -> Result:
        """Send the data and the registry to the DVC remote. `take_over` makes this the workspace that publishes."""
        workspace = self._open()
        from reelgate.components.data.dvc import Dvc
        from reelgate.components.operations.sync import push_data
        from reelgate.components.registry.remote_copy import publish

        Dvc(workspace).require_remote()
        place = publish(Registry(workspace), take_over, hasty=True)
        with locked(workspace, "push", wait):
            workspace.commit("Settings")
            push_data(workspace)
        return Result(published=place and place.url, publishes=publishes(workspace))

    @isolated
    def pull(self, *, force: bool = False, wait: bool = False) -> Result:
        """Fetch the data and the registry from the DVC remote. `force` sets aside a registry with its own changes."""
        workspace = self._open()
        from reelgate.components.data.dvc import Dvc
        from reelgate.components.operations.sync import pull

        Dvc(workspace).require_remote()
        with locked(workspace, "pull", wait):
            pull(workspace, force)
        return Result(production=Registry(workspace).read()["production"])

    @isolated
    def recover(self, *, accept_loss: bool = False, wait: bool = False) -> Result:
        """Bring back missing or damaged data and models. With `accept_loss`, go on without what stays `lost`."""
        registry = Registry(workspace := self._open())
        from reelgate.components.operations.scaffold import link_code
        from reelgate.components.registry import recovery

        with locked(workspace, "recover", wait):
            link_code(workspace)
            if (lost := recovery.recover(registry)) and not accept_loss:
                raise ReelgateError(
                    f"These are in no cache or remote: {lost}.\nIf you have a backup, copy its data/ and registry/ "
                    "here and run this again. If not, 'reelgate recover --accept-loss' goes on without them."
                )
            if lost:
                recovery.write_off(registry, lost)
        return Result(lost=str(lost), production=registry.read()["production"])

    @isolated
    def clean(self, *, days: int = 30, dry_run: bool = False, wait: bool = False) -> Result:
        """Remove the caches and trials that are not in use and are at least `days` old."""
        workspace = self._open()
        from reelgate.components.operations.clean import clean

        with locked(workspace, "clean", wait):
            return Result(bytes=clean(workspace, days, dry_run), removed=not dry_run)

    @isolated
    def doctor(self) -> Result:
        """Check the GPU, codecs, disk, stored files, weights, remote, Ray and Prefect. `ok` is false on a problem."""
        workspace = self._open() if self.log else None
        from reelgate.components.operations.doctor import examine

        checks = [asdict(check) for check in examine(workspace)]
        return Result(ok=all(check["status"] != "problem" for check in checks), checks=checks)
