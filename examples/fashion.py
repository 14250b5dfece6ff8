"""Fit Fashion-MNIST, and draw each class's strongest directions as images.

The data is Zalando's, in Debian's package dataset-fashion-mnist.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np

from quadlearn import QuadraticClassifier, Whitener
from quadlearn.plot import DirectionImagesDisplay

CLASSES = np.array(
    ["T-shirt", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Boot"]
)


def load(folder, part):
    """Pixels in [0, 1], and the names of the classes."""

    def read(kind, header):
        raw = gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(raw, np.uint8, offset=header)

    pixels = read("images-idx3", 16).reshape(-1, 28 * 28) / np.float32(255)
    return pixels, CLASSES[read("labels-idx1", 8)]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--figure", type=Path, default=Path("fashion.png"))
    arguments = parser.parse_args(argv)
    try:
        train, test = load(arguments.data, "train"), load(arguments.data, "t10k")
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing. Give Fashion-MNIST's folder with --data.")

    # Pixels share one unit. Standardising would inflate the corners, which are nearly always black.
    model = QuadraticClassifier(preprocess=Whitener(standardize=False), tol=1e-2).fit(*train)
    print(f"test accuracy {model.score(*test):.2%}, duality gap {model.relative_gap_:.1e}")
    print("directions:", dict(zip(model.classes_.tolist(), model.rank_.tolist(), strict=True)))

    display = DirectionImagesDisplay.from_estimator(model, (28, 28), n_directions=4)
    display.figure_.savefig(arguments.figure, dpi=110)


if __name__ == "__main__":
    main()
