import math

import numpy as np
import pytest
import torch

from reelgate.components.layers import graphs
from reelgate.components.layers.autoencoder import SparseAutoencoder, sparsity_penalty
from reelgate.components.layers.graph_lstm import GraphCell, GraphLayer, quadtree, tree_order


def test_the_kl_term_by_hand():
    # 0.2·ln(0.2/0.5) + 0.8·ln(0.8/0.5) = 0.192745, and nothing for the unit that is on target.
    assert sparsity_penalty(0.2, torch.tensor([0.5, 0.2])) == pytest.approx(0.192745, abs=1e-6)
    assert sparsity_penalty(0.2, torch.tensor([0.0, 1.0])).isfinite()


def test_the_autoencoders_loss_by_hand():
    autoencoder = SparseAutoencoder(patch=2, hidden=1).requires_grad_(False)
    for weights in autoencoder.parameters():
        weights.zero_()
    autoencoder.decoder.weight.fill_(-2)
    pictures = torch.ones(1, 3, 4, 4)
    codes = autoencoder(pictures)
    assert codes.tolist() == [[[[0.5, 0.5], [0.5, 0.5]]]]
    # It rebuilds −1 for 1, an error of 4. Twelve weights of size 2.
    assert autoencoder.loss(pictures, codes, 0.2, alpha=0.1, beta=10) == pytest.approx(4 + 2.4 + 1.92745, abs=1e-4)


def test_the_cell_by_hand():
    cell = GraphCell(1, 1).requires_grad_(False)
    cell.gates.bias.zero_()
    three = math.log(3)  # a gate of 0.75
    # Columns: the input, the sibling's output and the relative's. Rows: input, output, two forget gates, candidate.
    cell.gates.weight.copy_(torch.tensor([[0, 0, 0], [three, 0, 0], [0, three, 0], [0, 0, three], [1, 0, 0]]))
    one = torch.ones(1, 1)
    output, memory = cell(one, (one, 2 * one), (-one, 4 * one))
    expected = 0.5 * math.tanh(1) + 0.75 * 2 + 0.25 * 4
    assert (memory.item(), output.item()) == pytest.approx((expected, 0.75 * math.tanh(expected)))


def test_the_tree_groups_neighbouring_patches():
    assert tree_order(4).tolist() == [0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15]
    root, quarters, _ = quadtree(tree_order(4).float().view(1, 16, 1))
    assert (root.flatten().tolist(), quarters.flatten().tolist()) == ([7.5], [2.5, 4.5, 10.5, 12.5])


def test_a_layer_equals_a_recursion_over_single_nodes():
    torch.manual_seed(0)
    layer, tree = GraphLayer(3, 2), quadtree(torch.randn(2, 16, 3))
    nothing = torch.zeros(2, 2), torch.zeros(2, 2)

    def down(level, node):
        sibling = down(level, node - 1) if node % 4 else nothing
        return layer.down(tree[level][:, node], sibling, down(level - 1, node // 4) if level else nothing)

    def up(level, node):
        sibling = up(level, node + 1) if level and node % 4 < 3 else nothing
        return layer.up(tree[level][:, node], sibling, up(level + 1, 4 * node) if level < 2 else nothing)

    for level, outputs in enumerate(layer(tree)):
        expected = [torch.cat([down(level, node)[0], up(level, node)[0]], dim=-1) for node in range(4**level)]
        torch.testing.assert_close(outputs, torch.stack(expected, dim=1))


def test_ppmi_by_hand():
    # Of 10 pairs, the rows hold 4, 5 and 1. So p_01 / (p_0 p_1) = 0.3 / 0.2, and p_00 / p_0² = 0.1 / 0.16.
    found = graphs.ppmi(np.array([[1, 3, 0], [3, 1, 1], [0, 1, 0]]))
    np.testing.assert_allclose(found, np.log([[1, 1.5, 1], [1.5, 1, 2], [1, 2, 1]]))


def test_normalising_by_hand():
    path = np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]])
    np.testing.assert_allclose(graphs.normalised(path)[0], [1 / 2, 1 / math.sqrt(6), 0])


def test_walks_reach_as_far_as_the_window_and_no_further():
    edges = graphs.grid_edges(6)
    assert (edges.sum(), np.flatnonzero(edges[7]).tolist()) == (120, [1, 6, 8, 13])
    counts = graphs.co_occurrences(edges, np.random.default_rng(0))
    within = np.linalg.matrix_power(edges + np.eye(36), graphs.WINDOW) > 0
    assert np.array_equal(counts > 0, within)
