import pytest

from reelgate.components.common.files import file_hash, write_text
from reelgate.components.registry.registry import Registry


@pytest.fixture
def registry(workspace):
    """v1 to v4, of which the last is v2's model with other test results. Their files are never loaded."""
    registry = Registry(workspace)
    with registry.changing() as state:
        for version, bundle in {"v1": "a", "v2": "b", "v3": "c", "v4": "b"}.items():
            write_text(card := registry.folder(version) / "model.json", f'{{"seen": [], "name": "{version}"}}')
            state["models"][version] = {
                **dict.fromkeys(["time", "detector", "data", "contents"], version),
                "bundle": bundle,
                "files": {"model.json": file_hash(card)},
                "test": {"auc": 0.9, "auc_interval": [0.8, 1], "videos": 40, "accepted": []},
                "gate": None,
                "withdrawn": False,
            }
    return registry
