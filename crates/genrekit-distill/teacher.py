"""Converts musicnn's Million Song weights (Pons and Serra; ISC licence) to an ONNX file.

    teacher.py WEIGHTS teacher.onnx

WEIGHTS is the folder `musicnn/MSD_musicnn` of the package `musicnn==0.1.0`, which needs TensorFlow
to read, or a safetensors file of the same arrays with dots for the slashes in their names.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

TAGS = (
    "rock,pop,alternative,indie,electronic,female vocalists,dance,00s,alternative rock,jazz,"
    "beautiful,metal,chillout,male vocalists,classic rock,soul,indie rock,Mellow,electronica,80s,"
    "folk,90s,chill,instrumental,punk,oldies,blues,hard rock,ambient,acoustic,experimental,"
    "female vocalist,guitar,Hip-Hop,70s,party,country,easy listening,sexy,catchy,funk,electro,"
    "heavy metal,Progressive rock,60s,rnb,indie pop,sad,House,happy"
).split(",")


def read(path: Path) -> dict[str, Any]:
    if path.is_file():
        from safetensors.numpy import load_file

        return dict(load_file(path))
    from tensorflow import train

    checkpoint = train.load_checkpoint(f"{path}/")
    names = checkpoint.get_variable_to_shape_map()
    return {name.replace("/", "."): checkpoint.get_tensor(name) for name in names}


class Builder:
    def __init__(self, weights: dict[str, Any]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def weight(self, layer: str, index: int, part: str) -> Any:
        return self.weights[f"{layer}_{index}.{part}" if index else f"{layer}.{part}"]

    def node(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """An input is the name of a value, or an array."""
        names, output = [], name or f"{operator}{len(self.nodes)}"
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def norm(self, x: str, index: int) -> str:
        parts = ("gamma", "beta", "moving_mean", "moving_variance")
        weights = (self.weight("batch_normalization", index, part) for part in parts)
        return self.node("BatchNormalization", x, *weights, epsilon=1e-3)

    def conv(self, x: str, index: int, axes: tuple[int, ...]) -> str:
        """Convolution, ReLU and batch norm. The first five then take the maximum over frequency."""
        kernel = self.weight("conv2d", index, "kernel").transpose(axes)
        frames, bands = kernel.shape[2:]
        window: Any = {
            "kernel_shape": [frames, bands],
            "pads": [(frames - 1) // 2, 0, frames // 2, 0],
        }
        x = self.node("Conv", x, kernel, self.weight("conv2d", index, "bias"), **window)
        x = self.norm(self.node("Relu", x), index + 1)
        pool: Any = {"kernel_shape": [1, 97 - bands], "strides": [1, 1]}
        return self.node("MaxPool", x, **pool) if index < 5 else x

    def dense(self, x: str, index: int, name: str) -> str:
        weights = (self.weight("dense", index, part) for part in ("kernel", "bias"))
        return self.node("Gemm", x, *weights, name=name)


def main() -> None:
    net = Builder(read(Path(sys.argv[1])))
    image = net.norm(net.node("Unsqueeze", "patches", np.array([1])), 0)
    layers = [
        net.node("Concat", *(net.conv(image, index, (3, 2, 0, 1)) for index in range(5)), axis=1)
    ]
    for index in (5, 6, 7):
        out = net.conv(layers[-1], index, (3, 1, 0, 2))
        layers.append(out if index == 5 else net.node("Add", out, layers[-1]))
    series = net.node("Concat", *layers, axis=1)
    summaries = (net.node(reduce, series, axes=[2]) for reduce in ("ReduceMax", "ReduceMean"))
    pooled = net.norm(net.node("Flatten", net.node("Concat", *summaries, axis=2)), 9)
    net.dense(net.norm(net.node("Relu", net.dense(pooled, 0, "embedding")), 10), 1, "logits")

    shapes = {"patches": [187, 96], "logits": [50], "embedding": [200]}
    patches, *outputs = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
        for name, shape in shapes.items()
    )
    graph = helper.make_graph(net.nodes, "musicnn", [patches], outputs, net.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    helper.set_model_props(model, {"tags": json.dumps(TAGS)})
    onnx.save(model, sys.argv[2])


if __name__ == "__main__":
    main()
