"""A causal transformer as in GPT-2: learned positions, and a norm before each sublayer."""

from nextgram.neural.batch import Floats
from nextgram.neural.layers import Pass

DEFAULTS = {"dim": 192, "layers": 3, "dropout": 0.15, "learning_rate": 2e-3}
EPOCHS = 6


def forward(run: Pass) -> list[Floats]:
    layers = [run.add_positions(run.embed())]  # (rows, dim)
    x = run.dropout(layers[0])
    for layer in range(run.config.layers):
        name = f"layers.{layer}"
        normal = run.norm(f"{name}.attention_norm", x)
        x = run.dropout(run.attention(f"{name}.attention", normal, causal=True), residual=x)
        x = run.dropout(run.mlp(f"{name}.mlp", run.norm(f"{name}.mlp_norm", x)), residual=x)
        layers.append(x)
    return [*layers[:-1], run.norm("norm", x)]
