"""Residual causal convolutions. Each layer sees `kernel - 1` tokens further back."""

from nextgram.neural.batch import Floats
from nextgram.neural.layers import Pass

DEFAULTS = {"dim": 128, "layers": 3, "learning_rate": 4e-3}
EPOCHS = 3


def forward(run: Pass) -> list[Floats]:
    layers = [run.embed()]  # (rows, dim)
    x = run.dropout(layers[0])
    for layer in range(run.config.layers):
        name = f"layers.{layer}"
        span = run.recent(name, run.norm(f"{name}.norm", x), run.config.kernel)
        x = run.dropout(run.mlp(name, span), residual=x)  # (rows, kernel * dim) -> (rows, dim)
        layers.append(x)
    return [*layers[:-1], run.norm("norm", x)]
