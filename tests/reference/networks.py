"""Every architecture in plain float64 NumPy, one sequence at a time, from its definition."""

import math

import numpy as np

ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}


def log_softmax(x):
    x = x - x.max(axis=-1, keepdims=True)
    return x - np.log(np.exp(x).sum(axis=-1, keepdims=True))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class Reference:
    def __init__(self, config, weights):
        self.config = config
        self.weights = {name: weight.astype(np.float64) for name, weight in weights.items()}
        self.attention_maps = []

    def log_probs(self, ids):
        """Each position's natural log probabilities over the vocabulary."""
        config, weights = self.config, self.weights
        x = getattr(self, config.arch)(weights["embeddings"][ids])
        table = weights["embeddings" if config.tied else "output.weight"]
        return log_softmax(x @ table.T + weights["output.bias"])

    def linear(self, name, x):
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def norm(self, name, x):
        x = x - x.mean(axis=1, keepdims=True)
        x = x / np.sqrt(x.var(axis=1, keepdims=True) + self.config.epsilon)
        return x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def mlp(self, name, x):
        wide = ACTIVATIONS[self.config.activation](self.linear(f"{name}.expand", x))
        return self.linear(f"{name}.contract", wide)

    def attention(self, name, x, causal):
        parts = self.linear(f"{name}.qkv", x).reshape(len(x), 3, self.config.heads, -1)
        queries, keys, values = parts.transpose(1, 2, 0, 3)
        scores = queries @ keys.transpose(0, 2, 1) / math.sqrt(keys.shape[-1])
        if causal:
            scores = np.where(np.tri(len(x), dtype=bool), scores, -np.inf)
        self.attention_maps.append(np.exp(log_softmax(scores)))
        mixed = self.attention_maps[-1] @ values
        return self.linear(f"{name}.out", mixed.transpose(1, 0, 2).reshape(x.shape))

    def names(self):
        return [f"layers.{layer}" for layer in range(self.config.layers)]

    @staticmethod
    def recent(x, count):
        padded = np.vstack([np.zeros((count, x.shape[1])), x])
        return np.hstack([padded[count - lag :][: len(x)] for lag in range(count)])

    def feedforward(self, x):
        x = self.recent(x, self.config.order - 1)
        for name in self.names():
            x = self.mlp(name, x)
        return x

    def average(self, x):
        x = np.array([x[: end + 1].mean(axis=0) for end in range(len(x))])
        for name in self.names():
            x = self.mlp(name, self.norm(f"{name}.norm", x))
        return x

    def conv(self, x):
        for name in self.names():
            x = x + self.mlp(name, self.recent(self.norm(f"{name}.norm", x), self.config.kernel))
        return self.norm("norm", x)

    def rnn(self, x):
        for name in self.names():
            outputs = [np.zeros(self.config.dim)]
            for row in self.linear(f"{name}.input", x):
                outputs.append(np.tanh(row + outputs[-1] @ self.weights[f"{name}.recurrent"]))
            x = np.array(outputs[1:])
        return x

    def lstm(self, x):
        for name in self.names():
            outputs, cell = [np.zeros(self.config.dim)], 0
            for row in self.linear(f"{name}.input", x):
                i, f, g, o = np.split(row + outputs[-1] @ self.weights[f"{name}.recurrent"], 4)
                cell = sigmoid(f) * cell + sigmoid(i) * np.tanh(g)
                outputs.append(sigmoid(o) * np.tanh(cell))
            x = np.array(outputs[1:])
        return x

    def transformer(self, x):
        x = x + self.weights["positions"][: len(x)]
        for name in self.names():
            normal = self.norm(f"{name}.attention_norm", x)
            x = x + self.attention(f"{name}.attention", normal, causal=True)
            x = x + self.mlp(f"{name}.mlp", self.norm(f"{name}.mlp_norm", x))
        return self.norm("norm", x)

    def masked(self, x):
        x = self.norm("norm", x + self.weights["positions"][: len(x)])
        for name in self.names():
            x = x + self.attention(f"{name}.attention", x, causal=False)
            x = self.norm(f"{name}.attention_norm", x)
            x = self.norm(f"{name}.mlp_norm", x + self.mlp(f"{name}.mlp", x))
        x = ACTIVATIONS[self.config.activation](self.linear("read_out", x))
        return self.norm("read_out.norm", x)
