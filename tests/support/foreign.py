"""What a team has before reelgate: an ONNX file, and a vendor's scores."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SIZE = 64
SPEC = f"size: {SIZE}\nmargin: 0.6\nsamples: 4\nmean: 0\nstd: 1\noutput: probabilities\nclasses: [real]\n"


def graph(file, nodes, weights, shape, outputs=("y",), kind=TensorProto.FLOAT, **saving):
    """`nodes` are (operator, inputs, output, attributes), from the input x."""
    made = helper.make_graph(
        [helper.make_node(operator, given, [name], **more) for operator, given, name, more in nodes],
        "foreign",
        [helper.make_tensor_value_info("x", kind, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in weights.items()],
    )
    onnx.save(helper.make_model(made, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), file, **saving)
    return file


def sharpness(file, batch="batch", **options):
    """The probability of real rises with the fine detail of the green channel, which a drawn fake lacks."""
    laplacian = np.zeros((1, 3, 3, 3))
    laplacian[0, 1] = [[0, 1, 0], [1, -4, 1], [0, 1, 0]]
    nodes = [
        ("Conv", ["x", "laplacian"], "edges", {}),
        ("Abs", ["edges"], "detail", {}),
        ("ReduceMean", ["detail"], "mean", {"axes": [2, 3], "keepdims": 0}),
        ("Gemm", ["mean", "slope", "offset"], "logit", {}),
        ("Sigmoid", ["logit"], "y", {}),
    ]
    return graph(
        file, nodes, {"laplacian": laplacian, "slope": [[100]], "offset": [-2]}, [batch, 3, SIZE, SIZE], **options
    )


def sharpness_by_hand(crops):
    """The log odds of fake, for bytes of the shape (pictures, height, width, 3)."""
    g = crops[..., 1] / 255
    edges = g[:, :-2, 1:-1] + g[:, 2:, 1:-1] + g[:, 1:-1, :-2] + g[:, 1:-1, 2:] - 4 * g[:, 1:-1, 1:-1]
    return 2 - 100 * np.abs(edges).mean(axis=(1, 2))


def vendor_csv(file, videos, noise=12):
    """From 0 to 100, under the vendor's own folder."""
    random = np.random.default_rng(0)
    rows = (
        f"/uploads/{v.path[v.path.rindex(f'/{v.label}/') + 1 :]},{35 + 30 * v.fake + random.normal(0, noise):.1f}"
        for v in videos
    )
    file.write_text("\n".join(["path,score", *rows]) + "\n")
    return file
