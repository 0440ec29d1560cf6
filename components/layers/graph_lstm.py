"""An LSTM over a quadtree.

A tree is a list of levels from the root down, each (batch, nodes, numbers). The children of node n are nodes 4n to
4n + 3 of the next level.
"""

import torch
from torch import Tensor, nn

Tree = list[Tensor]
State = tuple[Tensor, Tensor]  # a node's output, and its memory


def tree_order(side: int) -> Tensor:
    """For each leaf, its cell in a square grid that is numbered row by row."""
    cells = torch.arange(side**2).view(1, side, side)
    while (half := cells.shape[1] // 2) > 0:
        cells = cells.view(-1, 2, half, 2, half).transpose(2, 3).reshape(-1, half, half)
    return cells.flatten()


def quadtree(leaves: Tensor) -> Tree:
    """A parent is the mean of its children."""
    levels = [leaves]
    while levels[0].shape[1] > 1:
        levels.insert(0, levels[0].unflatten(1, (-1, 4)).mean(dim=2))
    return levels


class GraphCell(nn.Module):
    """An LSTM cell with two predecessors, and a forget gate for each."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.gates = nn.Linear(inputs + 2 * hidden, 5 * hidden)

    def forward(self, values: Tensor, sibling: State, relative: State) -> State:
        *gates, candidate = self.gates(torch.cat([values, sibling[0], relative[0]], dim=-1)).chunk(5, dim=-1)
        take, show, keep_sibling, keep_relative = (gate.sigmoid() for gate in gates)
        memory = take * candidate.tanh() + keep_sibling * sibling[1] + keep_relative * relative[1]
        return show * memory.tanh(), memory

    def level(self, values: Tensor, relatives: State | None, backward: bool) -> State:
        """Every family of a level at once, sibling by sibling. A missing neighbour counts as zero."""
        zero = values.new_zeros(*values.shape[:2], self.hidden)
        outputs, memories = relatives or (zero, zero)
        family = min(4, values.shape[1])
        sibling, states = (zero[:, ::family], zero[:, ::family]), {}
        for place in sorted(range(family), reverse=backward):
            nodes = slice(place, None, family)
            sibling = states[place] = self(values[:, nodes], sibling, (outputs[:, nodes], memories[:, nodes]))
        output, memory = (torch.stack([states[p][part] for p in range(family)], dim=2).flatten(1, 2) for part in (0, 1))
        return output, memory


class GraphLayer(nn.Module):
    """Forward from the previous sibling and the parent; backward from the next sibling and the first child."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.down, self.up = GraphCell(inputs, hidden), GraphCell(inputs, hidden)

    def forward(self, tree: Tree) -> Tree:
        downward, upward, parents, children = [], [], None, None
        for level in tree:
            output, memory = self.down.level(level, parents, backward=False)
            parents = output.repeat_interleave(4, dim=1), memory.repeat_interleave(4, dim=1)
            downward.append(output)
        for level in reversed(tree):
            output, memory = self.up.level(level, children, backward=True)
            children = output[:, ::4], memory[:, ::4]
            upward.append(output)
        return [torch.cat(pair, dim=-1) for pair in zip(downward, reversed(upward), strict=True)]


class GraphLstm(nn.Module):
    """Leaves in tree order to (batch, leaves, 2 × hidden)."""

    def __init__(self, inputs: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GraphLayer(2 * hidden if number else inputs, hidden) for number in range(layers))

    def forward(self, leaves: Tensor) -> Tensor:
        tree = self.layers[0](quadtree(leaves))
        for layer in self.layers[1:]:  # each adds to its input, since the gates shrink a signal at every layer
            tree = [before + after for before, after in zip(tree, layer(tree), strict=True)]
        return tree[-1]
