"""A quadratic probe beside a linear probe, on frozen sentence embeddings.

Needs `pip install onnxruntime "tokenizers>=1" huggingface_hub`, and WordNet 3.0's `data.noun`
(Debian's package wordnet-base). It downloads all-MiniLM-L6-v2, about 90 MB.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from quadlearn import QuadraticClassifier, Whitener, regularization_path

ENCODER = "Xenova/all-MiniLM-L6-v2"
# WordNet's numbers for six of its lexicographer files.
CATEGORIES = {
    4: "act",
    6: "artifact",
    7: "attribute",
    9: "cognition",
    10: "communication",
    26: "state",
}
PAIRS_PER_DEFINITION = 2


def read_definitions(path, count, rng):
    """A shuffled sample of noun definitions, equally many of each category."""
    category_of = {}
    for line in path.read_text(encoding="latin-1").splitlines():
        if not line.startswith(" ") and int(line.split()[1]) in CATEGORIES:
            category_of[line.split("|", 1)[1].split(";")[0].strip()] = int(line.split()[1])
    texts, labels = np.array(list(category_of)), np.array(list(category_of.values()))
    each = count // len(CATEGORIES)
    chosen = [rng.choice(np.flatnonzero(labels == k), each, replace=False) for k in CATEGORIES]
    order = rng.permutation(np.concatenate(chosen))
    return texts[order].tolist(), labels[order]


def embed(texts):
    """The mean of the encoder's last layer over each text's tokens, at unit length."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json")).compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"), options)
    tokens = [tokenizer.encode(text, padding=None).ids for text in texts]
    lengths, vectors = np.array([len(ids) for ids in tokens]), np.empty((len(texts), 384))
    for length in np.unique(lengths):  # Texts of one length need no padding.
        rows = np.flatnonzero(lengths == length)
        ids = np.array([tokens[row] for row in rows], np.int64)
        feed = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        vectors[rows] = session.run(None, feed)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def pair_up(vectors, labels, rng):
    """Two embeddings side by side, and whether they share a category, as half of them do."""
    first = np.tile(np.arange(len(labels)), PAIRS_PER_DEFINITION)
    same, others = rng.random(len(first)) < 0.5, np.arange(len(labels))
    second = [
        rng.choice(np.flatnonzero(((labels == labels[i]) == wanted) & (others != i)))
        for i, wanted in zip(first, same, strict=True)
    ]
    return np.hstack([vectors[first], vectors[second]]), same


def with_products(X):
    """The usual hand-made features of a pair: `u * v` and `|u - v|`."""
    u, v = np.hsplit(X, 2)
    return np.hstack([u * v, np.abs(u - v)])


def linear_probe(train, validation, test):
    scale = StandardScaler().fit(train[0]).transform
    fits = [
        LogisticRegression(C=C, max_iter=1000).fit(scale(train[0]), train[1])
        for C in np.geomspace(1e-4, 1e-1, 7)
    ]
    best = max(fits, key=lambda fit: fit.score(scale(validation[0]), validation[1]))
    return best.score(scale(test[0]), test[1])


def quadratic_probe(train, validation, test):
    probe = QuadraticClassifier(preprocess=Whitener(strength=0), tol=1e-2)
    path = regularization_path(probe, *train, alphas=np.geomspace(1, 0.01, 7))
    best = max(path, key=lambda fit: fit.score(*validation))
    print(f"  the quadratic probe chose alpha={best.alpha_:.3g}, with ranks {best.rank_.tolist()}")
    return best.score(*test)


def draw(results, path):
    figure = Figure(figsize=(8, 2.4), layout="constrained")
    for ax, (task, scores) in zip(figure.subplots(1, 2), results.items(), strict=True):
        colors = ["#1f5fa8" if name == "quadratic" else "#a9b0ba" for name in scores]
        bars = ax.barh(list(scores), [100 * score for score in scores.values()], 0.6, color=colors)
        ax.bar_label(bars, fmt="%.1f", padding=3)
        ax.set(title=task, xlabel="test accuracy (%)", xlim=(0, 100), ylim=(2.5, -0.5))
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


def compare(vectors, labels, rng):
    """Test accuracies by task and probe. No definition is in two splits, even within a pair."""
    # Half to train on, a sixth to choose the penalty, and a third to test.
    splits = np.split(np.arange(len(labels)), [len(labels) // 2, 2 * len(labels) // 3])
    singles = [(vectors[rows], labels[rows]) for rows in splits]
    pairs = [pair_up(*split, rng) for split in singles]
    return {
        "Which of six categories?": {
            "quadratic": quadratic_probe(*singles),
            "linear": linear_probe(*singles),
        },
        "Do two share a category?": {
            "quadratic": quadratic_probe(*pairs),
            "linear": linear_probe(*pairs),
            "linear on products": linear_probe(*((with_products(X), y) for X, y in pairs)),
        },
    }


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--definitions", type=int, default=6000)
    parser.add_argument("--figure", type=Path, default=Path("probe.png"))
    arguments, rng = parser.parse_args(argv), np.random.default_rng(0)
    if not (nouns := arguments.wordnet / "data.noun").is_file():
        parser.error(f"{nouns} is missing. Install WordNet, or give its folder with --wordnet.")
    texts, labels = read_definitions(nouns, arguments.definitions, rng)
    results = compare(embed(texts), labels, rng)
    for task, scores in results.items():
        print(task, ", ".join(f"{name} {score:.1%}" for name, score in scores.items()))
    draw(results, arguments.figure)


if __name__ == "__main__":
    main()
