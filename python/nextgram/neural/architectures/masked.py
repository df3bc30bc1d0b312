"""A masked transformer as in BERT: attention both ways, and a norm after each sublayer."""

from nextgram.neural.batch import Floats
from nextgram.neural.layers import Pass

DEFAULTS = {"dim": 128, "layers": 2, "dropout": 0.05, "learning_rate": 2e-3}
EPOCHS = 10


def forward(run: Pass) -> list[Floats]:
    layers = [run.norm("norm", run.add_positions(run.embed()))]  # (rows, dim)
    x = run.dropout(layers[0])
    for layer in range(run.config.layers):
        name = f"layers.{layer}"
        x = run.dropout(run.attention(f"{name}.attention", x, causal=False), residual=x)
        x = run.norm(f"{name}.attention_norm", x)
        x = run.norm(f"{name}.mlp_norm", run.dropout(run.mlp(f"{name}.mlp", x), residual=x))
        layers.append(x)
    return layers


def read_out(run: Pass, x: Floats) -> Floats:
    """One more layer before the output, on the masked rows only."""
    x = run.linear("read_out", x, run.config.dim, run.config.activation)
    return run.norm("read_out.norm", x)
