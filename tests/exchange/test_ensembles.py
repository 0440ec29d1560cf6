from pathlib import Path

import pytest
from scipy.special import expit, logit

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.errors import ReelgateError
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.training import selection
from reelgate.components.training.sweep import run_sweep
from tests.helpers import tiny
from tests.support.foreign import SPEC, vendor_csv


def test_imported_networks_are_members_of_an_ensemble_which_has_seen_what_they_have(site, tmp_path):
    site.network(threshold=0.5)
    site.network(spec=SPEC.replace("mean: 0\nstd: 1", "mean: 0\nstd: 2"), threshold=0.5, trained_on=["ours"])
    known, (points, trainings) = [v for v in site.videos if v.split != "test"], tiny("ensemble", members="v1+v2")
    trials = run_sweep(site.workspace, known, trainings, 0, SweepSettings(), results := tmp_path / "results")
    point, _ = selection.rank(points, {trial.key: trial.status for trial in trials}, known, results)[0]
    selection.build(point, trainings, known, results, site.clips)[0].save(tmp_path)

    bundle, file = Bundle.load(tmp_path), Path(site.test[0].path)
    alone = {v: Predictor(Bundle.load(site.registry.folder(v))).predict(file)["score"] for v in ("v1", "v2")}
    members, last = bundle.scoring.members, bundle.scoring.calibrations["v1+v2"]
    mixed = sum(bundle.scoring.weights[v] * (members[v].slope * logit(alone[v]) + members[v].offset) for v in alone)
    assert Predictor(bundle).predict(file)["score"] == pytest.approx(expit(last.slope * mixed + last.offset), abs=1e-4)
    assert site.test[0].id in bundle.seen

    site.scores(vendor_csv(tmp_path / "vendor.csv", site.videos))
    for version in ("v3", "v4"):
        with pytest.raises(ReelgateError, match=f"{version} is not an imported network"):
            tiny("ensemble", members=f"v1+{version}")
