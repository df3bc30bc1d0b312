"""The probes themselves. Their settings are fixed, so that nothing is tuned on the test."""

import math
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from nextgram.neural.batch import Ints

_HIDDEN_UNITS = 256
_BATCH_SIZE = 256
_FEWEST_EPOCHS, _FEWEST_STEPS = 10, 500
_INTERRUPTED = "Training interrupted"


def logistic_regression(inverse_penalty: float, **options: float) -> Any:
    """scikit-learn 1.10 replaces the parameter `C` with its inverse."""
    model = LogisticRegression(**options)
    if "alpha" in model.get_params():
        return model.set_params(alpha=1 / inverse_penalty)
    return model.set_params(C=inverse_penalty)


def classifier(kind: str, train_count: int, seed: int) -> Any:
    """An unfitted probe for standardised features."""
    if kind == "linear":
        return logistic_regression(0.03, tol=1e-3)
    batch_size = min(_BATCH_SIZE, train_count)
    epochs = max(_FEWEST_EPOCHS, math.ceil(_FEWEST_STEPS * batch_size / train_count))
    return MLPClassifier(
        (_HIDDEN_UNITS,), batch_size=batch_size, max_iter=epochs, random_state=seed
    )


def predictions(model: Any, features: Any, train_labels: Ints) -> Ints:
    """Fits to as many rows as there are labels, and predicts the others."""
    count = len(train_labels)
    if (train_labels == train_labels[0]).all():  # as a control task may be, on very few words
        return np.full(features.shape[0] - count, train_labels[0])
    with warnings.catch_warnings():
        # The number of iterations is part of a probe's definition.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        # The MLP swallows Ctrl-C, and would be scored half trained.
        warnings.filterwarnings("error", _INTERRUPTED)
        try:
            model.fit(features[:count], train_labels)
        except UserWarning as warning:
            if str(warning).startswith(_INTERRUPTED):
                raise KeyboardInterrupt from None
            raise
    predicted: Ints = model.predict(features[count:])
    return predicted
