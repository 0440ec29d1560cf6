from dataclasses import replace

import pytest

from benchmarks.common import load


@pytest.fixture(scope="package")
def small(tmp_path_factory, drawn):
    """A workspace, and its 24 drawn videos split into train and val."""
    workspace, videos = load(tmp_path_factory.mktemp("small"), drawn)
    return workspace, [replace(video, split=video.split.replace("test", "val")) for video in videos]
