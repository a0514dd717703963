"""Tiny ONNX files in the layouts of YOLO detectors."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

COLOURS = {0: "red", 1: "green", 2: "blue"}


def write_graph(
    path: Path,
    nodes: list[onnx.NodeProto],
    constants: dict[str, np.ndarray],
    shape: tuple[int | str, ...],
    metadata: dict[str, object],
    half: bool = False,
) -> Path:
    """Write a graph that leads from `pixels`, of that shape, to `found`."""
    kind = TensorProto.FLOAT16 if half else TensorProto.FLOAT
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["images"], ["pixels"], to=TensorProto.FLOAT),
            *nodes,
            helper.make_node("Cast", ["found"], ["output0"], to=kind),
        ],
        "detector",
        [helper.make_tensor_value_info("images", kind, shape)],
        [helper.make_tensor_value_info("output0", kind, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, path)
    return path


def write_bright_detector(
    path: Path, side: int = 64, cell: int = 8, batch: int | str = "batch", half: bool = False
) -> Path:
    """Write a detector of the grid cells that are nearly pure red, green or blue.

    A frame is fitted into the middle of a square, so a square frame has its cells at eighths.
    A cell scores 0.99 if it is pure, and under 0.2 if its colour leads the others' sum by half.
    """
    centres = np.arange(cell / 2, side, cell)
    x, y = (axis.ravel() for axis in np.meshgrid(centres, centres))
    nodes = [
        helper.make_node(
            "AveragePool", ["pixels"], ["cells"], kernel_shape=[cell] * 2, strides=[cell] * 2
        ),
        helper.make_node("Conv", ["cells", "lead", "bias"], ["logits"]),
        helper.make_node("Sigmoid", ["logits"], ["maps"]),
        helper.make_node("Reshape", ["maps", "flat"], ["scores"]),
        helper.make_node("MatMul", ["nothing", "scores"], ["zeros"]),
        helper.make_node("Add", ["zeros", "grid"], ["boxes"]),
        helper.make_node("Concat", ["boxes", "scores"], ["found"], axis=1),
    ]
    constants = {
        "lead": np.float32(15 * (2 * np.eye(3) - 1))[:, :, None, None],
        "bias": np.full(3, -10, np.float32),
        "flat": np.array([0, 3, -1]),
        "nothing": np.zeros((4, 3), np.float32),
        "grid": np.float32([x, y, np.full_like(x, cell), np.full_like(x, cell)]),
    }
    metadata = {"task": "detect", "names": COLOURS, "imgsz": [side, side], "stride": cell}
    return write_graph(path, nodes, constants, (batch, 3, side, side), metadata, half)


def write_constant_detector(
    path: Path,
    found: np.ndarray,
    shape: tuple[int | str, ...] = (1, 3, 64, 64),
    **metadata: object,
) -> Path:
    """Write a graph that gives `found` for every frame."""
    nodes = [
        helper.make_node("ReduceMean", ["pixels"], ["mean"], axes=list(range(1, len(shape)))),
        helper.make_node("Reshape", ["mean", "column"], ["means"]),
        helper.make_node("Mul", ["means", "zero"], ["zeros"]),
        helper.make_node("Add", ["zeros", "constant"], ["found"]),
    ]
    constants = {
        "column": np.array([-1] + [1] * np.ndim(found)),
        "zero": np.zeros((), np.float32),
        "constant": np.asarray(found, np.float32),
    }
    return write_graph(path, nodes, constants, shape, metadata)
