"""Long short-term memory (Hochreiter and Schmidhuber 1997), with dropout between layers."""

from nextgram.neural.batch import Floats
from nextgram.neural.layers import Pass

DEFAULTS = {"dim": 200, "layers": 2, "dropout": 0.2, "learning_rate": 4e-3}
EPOCHS = 8


def forward(run: Pass) -> list[Floats]:
    layers = [run.embed()]  # (rows, dim)
    for layer in range(run.config.layers):
        layers.append(run.recurrent(f"layers.{layer}", run.dropout(layers[-1]), gated=True))
    return layers
