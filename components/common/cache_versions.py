"""The version of everything that is cached. Raise one when the same input gives another result there.

tests/training/test_cache_versions.py fails when a result changes and its version does not.
"""

# Each cache's own version, and the caches whose results it is made from.
CACHES: dict[str, tuple[int, tuple[str, ...]]] = {
    "clips": (1, ()),  # face crops and flow pictures
    "twins": (1, ("clips",)),  # the altered copies of clips that are stored
    "features": (1, ("twins",)),  # a frozen trunk's output
    "trials": (1, ("features",)),  # trained streams
    "scores": (1, ("twins",)),  # a stored model's verdicts
    # These are outputs of the pipeline's stages, which DVC caches. The audit's version is in data/findings.py.
    "selection": (1, ("scores",)),  # the ranking, the calibration and the threshold
    "metrics": (1, ("scores",)),
}


def cache_version(name: str) -> dict[str, int]:
    """What belongs in this cache's keys: its version, and those of all that it is made from."""
    own, sources = CACHES[name]
    return {name: own} | {key: value for source in sources for key, value in cache_version(source).items()}
