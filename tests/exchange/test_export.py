"""tests/whole/test_own_models.py exports a model of ours."""

import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.exchange import exporting


def test_an_onnx_model_goes_out_as_it_came_in_and_replaces_only_an_earlier_export(site, tmp_path):
    site.network()
    for _ in range(2):
        result = exporting.export(site.registry, "v1", out := tmp_path / "out")
    assert (result["videos"], result["largest_difference"]) == (7, 0)
    assert (out / "faces.onnx").read_bytes() == (tmp_path / "old.onnx").read_bytes()
    (out / "mine.txt").touch()
    with pytest.raises(ReelgateError, match="not just an earlier export"):
        exporting.export(site.registry, "v1", out)


def test_nothing_is_written_if_the_scores_differ(site, tmp_path, monkeypatch):
    def wrong(stream, network, file, name):
        write(stream, network, file, name)
        (spec := file.with_suffix(".yaml")).write_text(spec.read_text().replace("scale: 1", "scale: 2"))

    site.network()
    write = exporting._write
    monkeypatch.setattr(exporting, "_write", wrong)
    with pytest.raises(ReelgateError, match="differ from the model's by up to"):
        exporting.export(site.registry, "v1", tmp_path / "out")
    assert not (tmp_path / "out").exists()
