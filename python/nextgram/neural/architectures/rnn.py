"""Elman's recurrent network: a state that each token updates."""

from nextgram.neural.batch import Floats
from nextgram.neural.layers import Pass

DEFAULTS = {"dim": 160, "layers": 1, "learning_rate": 4e-3}
EPOCHS = 3


def forward(run: Pass) -> list[Floats]:
    layers = [run.embed()]  # (rows, dim)
    for layer in range(run.config.layers):
        layers.append(run.recurrent(f"layers.{layer}", run.dropout(layers[-1]), gated=False))
    return layers
