"""The neural n-gram model of Bengio et al. (2003). Order 3 is the neural trigram."""

from nextgram.neural.batch import Floats
from nextgram.neural.layers import Pass

DEFAULTS = {"dim": 128, "layers": 1, "activation": "tanh", "learning_rate": 4e-3}
EPOCHS = 3


def forward(run: Pass) -> list[Floats]:
    layers = [run.embed()]  # (rows, dim)
    x = run.recent("window", layers[0], run.config.order - 1)  # (rows, (order - 1) * dim)
    for layer in range(run.config.layers):
        x = run.mlp(f"layers.{layer}", run.dropout(x))  # (rows, dim)
        layers.append(x)
    return layers
