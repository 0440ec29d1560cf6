"""Retrain, and run studies."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from reelgate.api.base import Base, Names, several, within
from reelgate.api.process import isolated
from reelgate.api.results import Result, Run

if TYPE_CHECKING:
    from reelgate.components.settings.params import ParamsFile

Changes = Mapping[str, Any] | Sequence[str]


class TrainingMethods(Base):
    @isolated
    def retrain(
        self,
        *,
        detector: Names | None = None,
        preset: str | None = None,
        set: Changes = (),
        accept: Names | None = None,
        dry_run: bool = False,
        wait: bool = False,
    ) -> Run:
        """Audit the data, sweep, test the best model, put it before the gate and promote it if it passes.

        `set` changes settings, as in `{"fusion_weight": [0.6, 0.8], "gate.min_groups": 20}`. The options are saved in
        `params.yaml`, and hold for later runs. With `dry_run` nothing changes, and the result has only the fields
        `params`, `videos`, `combinations` and `trainings`.
        """
        file = self._params({"detectors": several(detector), "preset": preset, "audit.accept": several(accept)})
        from reelgate.flows import launch

        file.assign(_assignments(set))
        return Run(launch.describe(self._open(), file) if dry_run else launch.launch(self._open(), file, wait))

    @isolated
    def study(
        self,
        name: str,
        *,
        detector: Names | None = None,
        preset: str | None = None,
        set: Changes = (),
        folds: int = 3,
        seeds: int = 1,
        sweep: bool = False,
        unseen: bool = False,
        with_test: bool = False,
        wait: bool = False,
    ) -> Result:
        """Run a cross-validated experiment. The options are those of `reelgate study`, and are not saved."""
        within("folds", folds, 2, 20)
        within("seeds", seeds, 1, 20)
        file = self._params({"preset": preset})
        from reelgate.components.operations.study import run_study
        from reelgate.components.studies.design import Options

        options = Options(several(detector), folds, seeds, sweep, unseen, with_test)
        return Result(run_study(self._open(), name, file, _assignments(set), options, wait))

    def _params(self, options: Mapping[str, Any]) -> "ParamsFile":
        workspace = self._open()
        from reelgate.components.settings.params import ParamsFile

        file = ParamsFile(workspace.params)
        for key, value in options.items():
            if value:
                file.set(key, value)
        return file


def _assignments(changes: Changes) -> list[str]:
    """As `--set` takes them. JSON is YAML, and a folder of weights is recognised only without quotes."""
    if not isinstance(changes, Mapping):
        return several(changes)
    from reelgate.components.common.strict import dotted

    def text(key: str, value: Any) -> str:
        if key.endswith("trunk") and isinstance(value, str | os.PathLike):
            return os.fspath(value)
        return json.dumps(value, default=lambda other: other.tolist() if hasattr(other, "tolist") else list(other))

    return [f"{key}={text(key, value)}" for key, value in dotted(changes)]
