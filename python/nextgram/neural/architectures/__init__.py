"""The architectures. Each `forward` returns the embeddings, then the output of every layer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from nextgram.errors import InputError
from nextgram.neural.architectures import average, conv, feedforward, lstm, masked, rnn, transformer
from nextgram.neural.batch import Floats
from nextgram.neural.config import Config
from nextgram.neural.layers import Pass


@dataclass(frozen=True)
class Architecture:
    forward: Callable[[Pass], list[Floats]]
    defaults: Mapping[str, Any]
    """Fields of `Config` and `Recipe` that train well."""
    epochs: int
    """The usual length of a run."""
    reach: Callable[[Config], int] = lambda config: config.context
    """How many of the latest tokens a prediction can depend on."""
    read_out: Callable[[Pass, Floats], Floats] = lambda run, x: x
    """From rows of the last layer to the input of the output layer."""
    widening: int = 4
    """`hidden` over `dim`, unless it is given."""
    attends: bool = False
    causal: bool = True


ARCHITECTURES = {
    "feedforward": Architecture(
        feedforward.forward,
        feedforward.DEFAULTS,
        feedforward.EPOCHS,
        reach=lambda config: config.order - 1,
    ),
    "average": Architecture(average.forward, average.DEFAULTS, average.EPOCHS),
    "conv": Architecture(
        conv.forward,
        conv.DEFAULTS,
        conv.EPOCHS,
        widening=2,
        reach=lambda config: config.layers * (config.kernel - 1) + 1,
    ),
    "rnn": Architecture(rnn.forward, rnn.DEFAULTS, rnn.EPOCHS),
    "lstm": Architecture(lstm.forward, lstm.DEFAULTS, lstm.EPOCHS),
    "transformer": Architecture(
        transformer.forward, transformer.DEFAULTS, transformer.EPOCHS, attends=True
    ),
    "masked": Architecture(
        masked.forward,
        masked.DEFAULTS,
        masked.EPOCHS,
        read_out=masked.read_out,
        attends=True,
        causal=False,
    ),
}


def architecture(name: str) -> Architecture:
    if not isinstance(name, str) or name not in ARCHITECTURES:
        raise InputError(f"arch must be one of {', '.join(ARCHITECTURES)}, not {name!r}")
    return ARCHITECTURES[name]
