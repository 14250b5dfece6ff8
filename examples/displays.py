"""Draw six of the displays in `quadlearn.plot`, for scikit-learn's wine table."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

from quadlearn import QuadraticClassifier, certify, diagnose, plot, regularization_path


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure", type=Path, default=Path("displays.png"))
    arguments = parser.parse_args(argv)
    wine = load_wine()
    X, y, names = wine.data, wine.target_names[wine.target], wine.feature_names
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    path = regularization_path(QuadraticClassifier(), X_train, y_train, alphas=10)
    certificate = certify(QuadraticClassifier(), X, y, random_state=0)
    model = certificate.model

    figure = Figure(figsize=(10.5, 11), layout="constrained")
    axes = [part.subplots() for part in figure.subfigures(3, 2, height_ratios=(4, 5, 3)).flat]
    plot.SpectrumDisplay.from_diagnosis(diagnose(X), ax=axes[0])
    plot.PathDisplay.from_path(path, X_test, y_test, ax=axes[1])
    plot.InteractionDisplay.from_estimator(model, n_features=8, feature_names=names, ax=axes[2])
    plot.ProjectionDisplay.from_estimator(model, X, y, feature_names=names, ax=axes[3])
    plot.ConvergenceDisplay.from_estimator(model, ax=axes[4])
    plot.CertificateDisplay.from_certificate(certificate, ax=axes[5])
    figure.savefig(arguments.figure, dpi=85)


if __name__ == "__main__":
    main()
