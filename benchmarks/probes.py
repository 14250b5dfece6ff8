"""Tuned probes on frozen embeddings: test accuracy, and one-thread CPU time with the tuning.

    python -m benchmarks.probes [--wordnet FOLDER] [--fashion FOLDER]

It downloads all-MiniLM-L6-v2 and ResNet-18 from Hugging Face. The peers choose by accuracy on a
fifth of the training rows, and are then refitted on all of them.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import tuned
from benchmarks.data import add_data_options, load_fashion
from benchmarks.results_table import write_table
from examples import probe
from quadlearn import QuadraticClassifierCV

IMAGE_ENCODER = "timm/resnet18.a1_in1k"
METHODS = {
    "plain": lambda folds, n_features: QuadraticClassifierCV(tol=1e-2),
    "two-layer network": tuned(
        MLPClassifier(early_stopping=True, random_state=0),
        hidden_layer_sizes=[(64,), (256,)],
        alpha=[1e-3, 0.1, 1],
    ),
    "logistic": tuned(LogisticRegression(max_iter=1000), C=[1e-4, 1e-3, 0.01, 0.1, 1]),
}


def resnet() -> bytes:
    """ResNet-18 without its last layer, as an ONNX graph, which spares installing torch."""
    from huggingface_hub import hf_hub_download
    from onnx import TensorProto, helper, numpy_helper
    from safetensors.numpy import load_file

    weights, nodes = load_file(hf_hub_download(IMAGE_ENCODER, "model.safetensors")), []

    def op(kind: str, *inputs: str, **attributes) -> str:
        nodes.append(helper.make_node(kind, inputs, [name := f"n{len(nodes)}"], **attributes))
        return name

    def convolved(x: str, kernel: str, norm: str, stride: int = 1) -> str:
        pads = [weights[f"{kernel}.weight"].shape[-1] // 2] * 4
        x = op("Conv", x, f"{kernel}.weight", strides=[stride] * 2, pads=pads)
        parts = ("weight", "bias", "running_mean", "running_var")
        return op("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    x = op("Relu", convolved("images", "conv1", "bn1", 2))
    x = op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{k}" for layer in range(1, 5) for k in range(2)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        inner = op("Relu", convolved(x, f"{block}.conv1", f"{block}.bn1", stride))
        if stride == 2:
            x = convolved(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = op("Relu", op("Add", x, convolved(inner, f"{block}.conv2", f"{block}.bn2")))
    ends = "images", op("Flatten", op("GlobalAveragePool", x))
    first, last = ([helper.make_tensor_value_info(n, TensorProto.FLOAT, None)] for n in ends)
    used = {name for node in nodes for name in node.input}
    tables = [numpy_helper.from_array(own, name) for name, own in weights.items() if name in used]
    graph = helper.make_graph(nodes, "resnet", first, last, tables)
    return helper.make_model_gen_version(
        graph, opset_imports=[helper.make_opsetid("", 17)]
    ).SerializeToString()


def embed_images(pixels: np.ndarray) -> np.ndarray:
    """Each is enlarged three times, and scaled by ImageNet's means and spreads."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(resnet(), options)
    mean, spread = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
    batches = (own.repeat(3, 2).repeat(3, 3) for own in pixels.reshape(-1, 50, 1, 28, 28))
    return np.vstack([session.run(None, {"images": (own - mean) / spread})[0] for own in batches])


def tasks(options: argparse.Namespace) -> Iterator[tuple]:
    rng = np.random.default_rng(0)
    texts, labels = probe.read_definitions(options.wordnet / "data.noun", 6000, rng)
    vectors = probe.embed(texts)
    singles = [(vectors[rows], labels[rows]) for rows in (slice(4000), slice(4000, None))]
    yield "WordNet: which of six categories", *singles
    yield "WordNet: do two share a category", *(probe.pair_up(*own, rng) for own in singles)
    parts = [(load_fashion(options.fashion, p), n) for p, n in (("train", 10_000), ("t10k", 5000))]
    yield "Fashion-MNIST by ResNet-18", *((embed_images(X[:n]), y[:n]) for (X, y), n in parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_options(parser)
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for task, train, test in tasks(parser.parse_args()):
            rows = []
            for method, make in METHODS.items():
                model = make(ShuffleSplit(1, test_size=0.2, random_state=0), train[0].shape[1])
                started = time.process_time()
                model.fit(*train)
                seconds = time.process_time() - started
                found = {"accuracy": model.score(*test), "cpu_seconds": seconds}
                rows.append({"task": task, "method": method, **found, "chosen": model.best_params_})
            write_table("probes", rows, key="task")


if __name__ == "__main__":
    main()
