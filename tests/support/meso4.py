"""MesoNet's published Keras weights, as an ONNX file and as arithmetic in NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from tests.support.foreign import graph

POOLS = {5: 2, 6: 2, 7: 2, 8: 4}  # by the number of the convolution
NORM, EPSILON = ("gamma", "beta", "moving_mean", "moving_variance"), 1e-3


def _weight(file, layer, name):
    return file[f"{layer}/{layer}/{name}:0"][()]


def meso4_to_onnx(file, target):
    nodes, weights, last = [("Transpose", ["x"], "maps", {"perm": [0, 3, 1, 2]})], {}, "maps"
    for n, pool in POOLS.items():
        kernel = _weight(file, f"conv2d_{n}", "kernel").transpose(3, 2, 0, 1)
        weights |= {f"kernel{n}": kernel, f"bias{n}": _weight(file, f"conv2d_{n}", "bias")}
        weights |= {f"{name}{n}": _weight(file, f"batch_normalization_{n}", name) for name in NORM}
        nodes += [
            ("Conv", [last, f"kernel{n}", f"bias{n}"], f"conv{n}", {"pads": [kernel.shape[-1] // 2] * 4}),
            ("Relu", [f"conv{n}"], f"relu{n}", {}),
            ("BatchNormalization", [f"relu{n}", *(f"{name}{n}" for name in NORM)], f"norm{n}", {"epsilon": EPSILON}),
            ("MaxPool", [f"norm{n}"], last := f"pool{n}", {"kernel_shape": [pool] * 2, "strides": [pool] * 2}),
        ]
    weights |= {f"{name}{n}": _weight(file, f"dense_{n}", name) for n in (3, 4) for name in ("kernel", "bias")}
    nodes += [
        ("Transpose", [last], "channels_last", {"perm": [0, 2, 3, 1]}),
        ("Flatten", ["channels_last"], "flat", {}),
        ("Gemm", ["flat", "kernel3", "bias3"], "dense", {}),
        ("LeakyRelu", ["dense"], "hidden", {"alpha": 0.1}),
        ("Gemm", ["hidden", "kernel4", "bias4"], "logit", {}),
        ("Sigmoid", ["logit"], "y", {}),
    ]
    return graph(target, nodes, weights, ["batch", 256, 256, 3])


def meso4_by_hand(file, crops):
    """The probability of real, with the channels last throughout as in Keras."""
    x = crops / 255
    for n, pool in POOLS.items():
        kernel = _weight(file, f"conv2d_{n}", "kernel")
        padded = np.pad(x, [(0, 0), *[(len(kernel) // 2,) * 2] * 2, (0, 0)])
        x = np.einsum("byxcij,ijco->byxo", sliding_window_view(padded, kernel.shape[:2], (1, 2)), kernel, optimize=True)
        gamma, beta, mean, variance = (_weight(file, f"batch_normalization_{n}", name) for name in NORM)
        x = (np.maximum(x + _weight(file, f"conv2d_{n}", "bias"), 0) - mean) / np.sqrt(
            variance + EPSILON
        ) * gamma + beta
        side = x.shape[1] // pool
        x = x.reshape(len(x), side, pool, side, pool, -1).max(axis=(2, 4))
    x = x.reshape(len(x), -1) @ _weight(file, "dense_3", "kernel") + _weight(file, "dense_3", "bias")
    return expit(np.maximum(x, 0.1 * x) @ _weight(file, "dense_4", "kernel") + _weight(file, "dense_4", "bias"))[:, 0]
