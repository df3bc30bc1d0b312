"""One training step: the gradient of a batch, and the update that follows it."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import nullcontext

import numpy as np

from nextgram import _core
from nextgram.neural import primitives
from nextgram.neural.batch import Batch, Floats, even_ranges
from nextgram.neural.config import Recipe
from nextgram.neural.gradients import Weights, loss_and_gradients
from nextgram.neural.layers import Dropout, Pass
from nextgram.neural.network import Network
from nextgram.neural.workers import Workers, blas_threads

# A batch is split into shards. Each pays for a whole gradient, and holds all its layers in memory.
_FEWEST_ROWS = 128
_MOST_ROWS = 2048
# BLAS's threads spin while they wait. On a busy machine that costs far more than they save on the
# products of a lone shard of a smaller network.
_FEWEST_PARAMETERS_FOR_BLAS_THREADS = 20_000_000


def batch_gradient(
    network: Network, batch: Batch, workers: Workers, dropout: float = 0.0, seed: int = 0
) -> tuple[float, Weights, float]:
    """The mean log loss of the batch's targets, its gradient, and the gradient's length."""
    rows, threads = len(batch.ids), workers.threads
    parts = max(1, min(threads * math.ceil(rows / threads / _MOST_ROWS), rows // _FEWEST_ROWS))
    shards = even_ranges(batch.offsets, parts)
    scale = 1 / len(batch.target_rows)

    def differentiate(sequences: tuple[int, int], threads: int) -> tuple[float, Weights]:
        shard = batch.subset(np.arange(*sequences))
        training = Dropout(dropout, np.random.default_rng(seed), int(batch.offsets[sequences[0]]))

        def loss(weight: Callable[[str], Floats]) -> Floats:
            run = Pass(network.config, lambda name, *_: weight(name), shard, training)
            targets = shard.targets[shard.target_rows]
            return primitives.cross_entropy(
                *network.output_layer(run), targets=targets, scale=scale
            )

        with np.errstate(all="ignore"):  # the loop reports a divergence, with its cause
            return loss_and_gradients(loss, network.weights)

    is_small = network.parameters < _FEWEST_PARAMETERS_FOR_BLAS_THREADS
    total_loss, squares = 0.0, 0.0
    gradients: list[Weights] = []
    for first in range(0, len(shards), threads):
        with blas_threads(1) if is_small else nullcontext():
            for loss, gradient in workers.map(differentiate, shards[first : first + threads]):
                total_loss += loss
                gradients.append(gradient)
        squares = sum(
            _core.merge_gradients([part[name].ravel() for part in gradients], threads)
            for name in gradients[0]
        )
        del gradients[1:]
    return total_loss, gradients[0], math.sqrt(squares)


class Optimizer:
    """AdamW or plain SGD, with clipping. Weight decay spares biases and gains."""

    def __init__(self, weights: Weights, recipe: Recipe) -> None:
        self.weights, self.recipe = weights, recipe
        kinds = ("mean", "square") if recipe.optimizer == "adamw" else ()
        self.moments = {
            f"{kind}.{name}": np.zeros(weight.size, np.float32)
            for kind in kinds
            for name, weight in weights.items()
        }

    def update(self, step: int, rate: float, gradients: Weights, norm: float, threads: int) -> None:
        clip = self.recipe.clip
        scale = clip / norm if clip and norm > clip else 1.0
        for name, gradient in gradients.items():
            weight = self.weights[name]
            decay = self.recipe.weight_decay if weight.ndim > 1 else 0.0
            if self.moments:
                moments = self.moments[f"mean.{name}"], self.moments[f"square.{name}"]
                _core.adamw(
                    weight.ravel(), gradient.ravel(), *moments, step, rate, decay, scale, threads
                )
            else:
                with np.errstate(all="ignore"):
                    weight *= 1 - rate * decay
                    weight -= rate * scale * gradient
