"""What can be had without the network, and labels that no network can know."""

from collections import Counter

import numpy as np
from scipy import sparse

from nextgram.analysis.probing.classifiers import logistic_regression, predictions
from nextgram.analysis.probing.features import example_features
from nextgram.analysis.probing.passages import Examples, Split
from nextgram.analysis.probing.tasks import Unit
from nextgram.neural.batch import Ints


def word_types(split: Split) -> Ints:
    """A number for each word of the passages, the same for the same spelling."""
    numbers: dict[str, int] = {}
    words = (word for passage in split.passages for word in passage.words)
    return np.array([numbers.setdefault(word, len(numbers)) for word in words])


def majority_label(examples: Examples) -> int:
    return int(np.bincount(examples.train_labels).argmax())


def control_labels(examples: Examples, types: Ints, seed: int) -> Ints:
    """Hewitt and Liang (2019): each word type draws a label from those of the training examples.

    An example takes that of its first word.
    """
    by_type = np.random.default_rng([seed, 2]).choice(examples.train_labels, types.max() + 1)
    return np.take(by_type, types[examples.spans[:, 0, 0]])


def identity_predictions(examples: Examples, types: Ints, unit: Unit) -> Ints:
    """The test labels, guessed from nothing but which words an example has."""
    if unit != "word":
        ones = np.ones(len(types), np.float32)
        one_hot = sparse.csr_array((ones, types, np.arange(len(types) + 1)))
        features = example_features(one_hot, examples.spans, unit)
        # A sentence's mean gives each word a small share, which needs large weights.
        model = logistic_regression(100 if unit == "sentence" else 1)
        return predictions(model, features, examples.train_labels)
    words = types[examples.spans[:, 0, 0]]
    pairs = Counter(zip(words.tolist(), examples.train_labels.tolist(), strict=False))
    commonest = np.full(types.max() + 1, majority_label(examples))
    for (word, label), _ in reversed(pairs.most_common()):
        commonest[word] = label
    return commonest[words[examples.train_count :]]
