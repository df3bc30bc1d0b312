"""The shape of a network, and the recipe that trains it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real

from nextgram.errors import InputError, check_integer

_ACTIVATIONS = ("relu", "tanh", "gelu", "gelu_tanh")
_OPTIMIZERS = ("adamw", "sgd")
_MOST_LAYERS = 1000
_LONGEST_CONTEXT = 1 << 20


@dataclass(frozen=True)
class Config:
    """The shape of a network. An architecture ignores the fields that it has no use for."""

    arch: str
    vocab_size: int
    dim: int
    """The width of the embeddings and of each layer's output."""
    hidden: int
    """The width inside a layer's feed-forward part."""
    layers: int
    context: int = 128
    """The most tokens that the network sees at once."""
    heads: int = 4
    order: int = 5
    """`feedforward` sees the last `order - 1` tokens."""
    kernel: int = 3
    """The tokens that one convolution spans."""
    activation: str = "gelu"
    tied: bool = True
    """Whether the output layer shares the embeddings."""
    epsilon: float = 1e-5
    """Added to the variance in layer normalisation."""
    mask_id: int | None = None

    def __post_init__(self) -> None:
        for name in ("vocab_size", "dim", "hidden", "heads"):
            check_integer(name, getattr(self, name), 1)
        check_integer("layers", self.layers, 1, _MOST_LAYERS)
        check_integer("context", self.context, 2, _LONGEST_CONTEXT)
        check_integer("order", self.order, 2, 1024)
        check_integer("kernel", self.kernel, 1, 1024)
        _require_range(self, "epsilon", 0, 1)
        _require_choice(self, "activation", _ACTIVATIONS)
        if self.mask_id is not None:
            check_integer("mask_id", self.mask_id, 0, self.vocab_size - 1)


@dataclass(frozen=True)
class Recipe:
    """How to train. The learning rate rises over `warmup`, then falls to zero at the end."""

    learning_rate: float
    epochs: float | None = None
    max_steps: int | None = None
    max_minutes: float | None = None
    batch_size: int = 32
    """Sequences in each step."""
    dropout: float = 0.1
    optimizer: str = "adamw"
    weight_decay: float = 0.1
    warmup: float = 0.03
    """A share of the whole run."""
    clip: float | None = 1.0
    """A longer gradient is scaled down to this length."""
    eval_every: int | None = None
    """Steps between measurements of the held-out loss."""
    patience: int | None = 4
    """Training stops after this many such measurements without a new best."""
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("batch_size", *_given(self, "eval_every", "patience")):
            check_integer(name, getattr(self, name), 1)
        for name in ("seed", *_given(self, "max_steps")):
            check_integer(name, getattr(self, name), 0)
        for name in ("learning_rate", *_given(self, "epochs", "max_minutes", "clip")):
            _require_range(self, name, 0, math.inf)
            if getattr(self, name) == 0:
                raise InputError(f"{name} must be above 0")
        _require_range(self, "weight_decay", 0, math.inf)
        _require_range(self, "dropout", 0, 1)
        _require_range(self, "warmup", 0, 1)
        _require_choice(self, "optimizer", _OPTIMIZERS)


def _given(settings: object, *names: str) -> list[str]:
    return [name for name in names if getattr(settings, name) is not None]


def _require_range(settings: object, name: str, low: float, high: float) -> None:
    value = getattr(settings, name)
    if not isinstance(value, Real) or not low <= float(value) < high:
        raise InputError(f"{name} must be a number from {low} to below {high}, not {value!r}")


def _require_choice(settings: object, name: str, choices: tuple[str, ...]) -> None:
    value = getattr(settings, name)
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
