"""Find the same footage among many fingerprints, without comparing every pair."""

import numpy as np
from scipy.fft import dctn
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from reelgate.components.video.fingerprint import MOMENTS, SIDE

# Copies and face swaps of one recording correlate at 0.95 or more; other takes in the same room below 0.8.
SAME = 0.88
FLAT = 40  # a thumbnail with less detail than this is a blank frame, and matches nothing
BITS = 256
FAR_BITS = 56  # signatures that differ in more bits are not worth an exact comparison
ORDERS, NEIGHBOURS = 32, 4
CHUNK = 8192


def same_footage(fingerprints: np.ndarray) -> np.ndarray:
    """A number for each video, shared by those of the same footage.

    Each thumbnail gets a signature of random-projection bits. Sorted by a random choice of those bits, alike
    thumbnails tend to be neighbours, so only neighbours are compared, in several such orders.
    """
    clusters = np.arange(len(fingerprints))
    if not len(fingerprints):
        return clusters
    vectors = np.concatenate([describe(fingerprints[at : at + CHUNK]) for at in range(0, len(clusters), CHUNK)])
    rows = np.flatnonzero(vectors.any(axis=-1))
    random = np.random.default_rng(0)
    planes = random.standard_normal((vectors.shape[-1], BITS), np.float32)
    flat = vectors.reshape(-1, vectors.shape[-1])
    signatures = np.concatenate(
        [np.packbits(flat[part] @ planes > 0, axis=1) for part in np.array_split(rows, len(rows) // CHUNK + 1)]
    )
    for _ in range(ORDERS):
        keys = np.ascontiguousarray(signatures[:, random.choice(BITS // 8, 8, replace=False)]).view(">u8")
        order = np.argsort(keys.ravel(), kind="stable")
        words, owners = signatures[order].view(np.uint64), rows[order] // MOMENTS
        for step in range(1, NEIGHBOURS + 1):
            close = np.bitwise_count(words[step:] ^ words[:-step]).sum(axis=1) <= FAR_BITS
            pairs = np.stack([owners[step:][close], owners[:-step][close]])
            clusters = _join(clusters, vectors, pairs[:, clusters[pairs[0]] != clusters[pairs[1]]])
    return clusters


def describe(fingerprints: np.ndarray) -> np.ndarray:
    """Middle frequencies at unit length. Those along an axis go, since black bars and horizons share them."""
    across, down = np.indices((SIDE, SIDE))
    frequency = np.hypot(across, down)
    kept = (across > 0) & (down > 0) & (frequency < 16)
    spectrum = dctn(fingerprints.astype(np.float32), axes=(2, 3), norm="ortho")[..., kept]
    spectrum *= np.minimum(frequency, 8)[kept] / 4
    length = np.linalg.norm(spectrum, axis=-1, keepdims=True)
    return np.where(length > FLAT, spectrum / np.maximum(length, FLAT), 0).astype(np.float32)


def _join(clusters: np.ndarray, vectors: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Merge the pairs in which most moments of each video are found in the other."""
    if not pairs.size:
        return clusters
    same = []
    for first, second in np.array_split(pairs, pairs.shape[1] // CHUNK + 1, axis=1):
        match = vectors[first] @ vectors[second].transpose(0, 2, 1) >= SAME
        same.append(np.minimum(match.any(axis=1).sum(axis=1), match.any(axis=2).sum(axis=1)) > MOMENTS / 2)
    first, second = clusters[pairs[:, np.concatenate(same)]]
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(clusters),) * 2)
    return connected_components(graph, directed=False)[1][clusters]
