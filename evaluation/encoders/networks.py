"""Running a transformer with onnxruntime: from an ONNX export, or from the weights of a BERT."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from evaluation.encoders.repository import Repository

# Token ids and attention mask in; a vector per token out.
Layers = Callable[[np.ndarray, np.ndarray], np.ndarray]


def exported(repository: Repository, filename: str) -> Layers | None:
    if (path := repository.find(filename)) is None:
        return None
    # ONNX files hold at most 2 GB, so a large model keeps its weights in a second file.
    for suffix in ("_data", ".data"):
        repository.find(filename + suffix)
    session = _session(str(path))
    inputs = [needed.name for needed in session.get_inputs()]

    def layers(ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        return session.run(None, {needed: known[needed] for needed in inputs})[0]

    return layers


def bert(repository: Repository, *, int8: bool) -> Layers | None:
    """Most small sentence embeddings are BERTs. Building their graph here spares users torch, and can quantise it."""
    config = repository.read("config.json")
    shape = (config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute"))
    if shape != ("bert", "gelu", "absolute") or (path := repository.find("model.safetensors")) is None:
        return None
    weights = _read_weights(path)
    words = weights["embeddings.word_embeddings.weight"]
    positions = weights["embeddings.position_embeddings.weight"] + weights["embeddings.token_type_embeddings.weight"][0]
    session = _session(_BertGraph(weights, config, int8).serialise())

    def layers(ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        inputs = {"words": words[ids], "positions": positions[None, : ids.shape[1]], "mask": mask.astype(np.int32)}
        return session.run(None, inputs)[0]

    return layers


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    from safetensors.numpy import load_file

    return {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): np.asarray(array, np.float32)
        for name, array in load_file(path).items()
    }


def _session(model: str | bytes) -> Any:
    import onnxruntime

    # Threads take a batch each, which is faster than sharing one, and rounds the same on any number of cores.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class _BertGraph:
    """BERT's encoder (Devlin et al. 2019) in onnxruntime's fused operators."""

    def __init__(self, weights: dict[str, np.ndarray], config: dict[str, Any], int8: bool) -> None:
        self._weights, self._config, self._int8 = weights, config, int8
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def serialise(self) -> bytes:
        from onnx import TensorProto, helper

        state = self._add_and_normalise("words", "positions", "embeddings")
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            parts = [self._linear(state, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
            attended = self._node(
                "MultiHeadAttention", *parts, "", "mask", num_heads=self._config["num_attention_heads"]
            )
            attended = self._linear(attended, f"{layer}.attention.output.dense")
            state = self._add_and_normalise(attended, state, f"{layer}.attention.output")
            widened = self._node("Gelu", self._linear(state, f"{layer}.intermediate.dense"))
            state = self._add_and_normalise(self._linear(widened, f"{layer}.output.dense"), state, f"{layer}.output")
        width, declare = self._config["hidden_size"], helper.make_tensor_value_info
        inputs = [
            declare("words", TensorProto.FLOAT, ["texts", "tokens", width]),
            declare("positions", TensorProto.FLOAT, [1, "tokens", width]),
            declare("mask", TensorProto.INT32, ["texts", "tokens"]),
        ]
        graph = helper.make_graph(
            self._nodes, "bert", inputs, [declare(state, TensorProto.FLOAT, None)], self._constants
        )
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operator_sets, ir_version=8).SerializeToString()

    def _linear(self, source: str, name: str) -> str:
        matrix, bias = self._weights.pop(f"{name}.weight").T, self._weights[f"{name}.bias"]
        if not self._int8:
            return self._node("Add", self._node("MatMul", source, matrix, domain=""), bias, domain="")
        # Seven bits, because processors without VNNI overflow when they add up products of eight.
        scales = np.maximum(np.abs(matrix).max(axis=0), np.float32(1e-12)) / 64
        return self._node("DynamicQuantizeMatMul", source, np.rint(matrix / scales).astype(np.int8), scales, "", bias)

    def _add_and_normalise(self, source: str, skipped: str, name: str) -> str:
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return self._node("SkipLayerNormalization", source, skipped, scale, bias, epsilon=epsilon)

    def _node(self, operator: str, *inputs: str | np.ndarray, domain: str = "com.microsoft", **attributes: Any) -> str:
        """Add an operation on earlier results and constants, and give the name of its result."""
        from onnx import helper, numpy_helper

        result = f"{operator}{len(self._nodes)}"
        names = [one if isinstance(one, str) else f"{result}.{place}" for place, one in enumerate(inputs)]
        self._constants += [
            numpy_helper.from_array(one, name)
            for one, name in zip(inputs, names, strict=True)
            if not isinstance(one, str)
        ]
        self._nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result
