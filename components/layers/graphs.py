"""The matrices that graph convolutions spread values with."""

import numpy as np

WALKS, WALK_LENGTH, WINDOW = 100, 8, 3  # from each node; nodes within the window count as occurring together


def grid_edges(side: int) -> np.ndarray:
    """The adjacency matrix of a square grid that is numbered row by row."""
    cells = np.indices((side, side)).reshape(2, -1).T
    return (np.abs(cells[:, None] - cells).sum(axis=-1) == 1).astype(float)


def co_occurrences(edges: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """How often each two nodes are close together on random walks."""
    chances = (edges / edges.sum(axis=1, keepdims=True)).cumsum(axis=1)
    path = [np.repeat(np.arange(len(edges)), WALKS)]
    for _ in range(WALK_LENGTH - 1):
        path.append((chances[path[-1]] > random.random((len(path[-1]), 1))).argmax(axis=1))
    walks, counts = np.array(path), np.zeros(edges.shape)
    for gap in range(1, WINDOW + 1):
        np.add.at(counts, (walks[:-gap], walks[gap:]), 1)
    return counts + counts.T


def ppmi(counts: np.ndarray) -> np.ndarray:
    """Positive pointwise mutual information: max(0, log(p_ij / (p_i p_j)))."""
    joint = counts / counts.sum()
    return np.log(np.maximum(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)), 1))


def normalised(matrix: np.ndarray) -> np.ndarray:
    """D^-½ M D^-½, where D holds the row sums."""
    roots = np.sqrt(matrix.sum(axis=1)).clip(1e-12)
    return matrix / np.outer(roots, roots)
