"""A bag of words: the mean of the embeddings so far, whatever their order."""

from nextgram.neural.batch import Floats
from nextgram.neural.layers import Pass

DEFAULTS = {"dim": 128, "layers": 1, "learning_rate": 4e-3}
EPOCHS = 3


def forward(run: Pass) -> list[Floats]:
    layers = [run.embed()]  # (rows, dim)
    x = run.running_mean("bag", run.dropout(layers[0]))
    for layer in range(run.config.layers):
        x = run.mlp(f"layers.{layer}", run.norm(f"layers.{layer}.norm", x))
        layers.append(x)
    return layers
