"""The published contract for every detector of ours, and what we promise beyond it."""

import json
from pathlib import Path

import pytest

from reelgate.components.common import plugins
from reelgate.components.detectors.catalogue import CATALOGUE
from reelgate.components.training.grid import expand
from reelgate.serving.pool import Pool, ScoreOptions
from reelgate.testing import DetectorContract
from tests.helpers import TINY

GUIDED = ("lora-tsf", "icapsnet-tsf", "capsule", "capsule-lstm")
ROUTED = ("lora-tsf", "icapsnet-tsf", "capsule", "sae-glstm-capsule")


class Ours(DetectorContract):
    @pytest.fixture(scope="class")
    @classmethod
    def data(cls, small):
        return small

    def check_explanation(self, page):
        shown = ['alt="Grad-CAM at' in page, "Guided gradient" in page, "Routing weight" in page]
        assert shown == [self.detector != "durall", self.detector in GUIDED, self.detector in ROUTED]

    def test_the_service_gives_the_same_answer(self, small, trained, tmp_path):
        path, pool = small[1][0].path, Pool(trained.folder, "", 1, tmp_path)
        served, _ = pool.score(Path(path), path, ScoreOptions(explain=True), seconds=600)
        pool.release()
        assert len(json.loads(json.dumps(served.pop("explained"), allow_nan=False))) == len(served["faces"])
        assert served.items() > trained.loaded.predict(Path(path)).items()

    def test_each_preset_has_a_search_space(self):
        sizes = [len(expand(CATALOGUE[self.detector], preset, {})[0]) for preset in ("quick", "paper")]
        assert min(sizes) > 1 or self.detector == "ensemble"  # which searches its weights


for name in (plugin.entry.name for plugin in plugins.own(plugins.DETECTORS)):
    globals()[f"Test-{name}"] = type(f"Test-{name}", (Ours,), {"detector": name, "settings": TINY.get(name, {})})
