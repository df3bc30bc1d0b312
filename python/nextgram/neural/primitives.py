"""The fused operations that every network is made of, each with its backward pass.

Arrays are contiguous float32, with one row for each token of a batch.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from nextgram import _core
from nextgram._core import Activation, scratch
from nextgram.neural.batch import Floats, Ints, positions_in
from nextgram.neural.gradients import Backward, RowGradient, differentiable, zeros

# Up to this many rows, BLAS spends more on rearranging the weights than on multiplying by them.
_FEW_ROWS = 192


def _like(x: Floats) -> Floats:
    return scratch(*x.shape)


def _product(a: Floats, b: Floats) -> Floats:
    return np.matmul(a, b, out=scratch(a.shape[0], b.shape[1]))


@differentiable
def lookup(table: Floats, *, indices: Ints) -> tuple[Floats, Backward]:
    """Rows of a weight table."""
    return table[indices], lambda gradient: [RowGradient(indices, gradient)]


@differentiable
def select(x: Floats, *, rows: Ints) -> tuple[Floats, Backward]:
    """Rows of a layer."""

    def backward(gradient: Floats) -> list[Floats]:
        spread = zeros(*x.shape)
        _core.add_rows(gradient, rows, spread)
        return [spread]

    return x[rows], backward


@differentiable
def linear(
    x: Floats, weight: Floats, bias: Floats, *, activation: Activation, threads: int = 1
) -> tuple[Floats, Backward]:
    """activation(x @ weight.T + bias)"""
    if 1 < len(x) <= _FEW_ROWS:
        _core.project(x, weight, projected := scratch(len(x), len(weight)), threads)
    else:
        projected = _product(x, weight.T)
    output = projected if activation == Activation.identity else _like(projected)
    _core.activate(projected, bias, activation, output)

    def backward(gradient: Floats) -> list[Floats]:
        inner, by_bias = _like(gradient), np.empty_like(bias)
        _core.activate_backward(projected, bias, activation, gradient, inner, by_bias)
        return [_product(inner, weight), _product(inner.T, x), by_bias]

    return output, backward


@differentiable
def layer_norm(x: Floats, gain: Floats, bias: Floats, *, epsilon: float) -> tuple[Floats, Backward]:
    def backward(gradient: Floats) -> tuple[Floats, Floats, Floats]:
        gradients = _like(x), np.empty_like(gain), np.empty_like(bias)
        _core.layer_norm_backward(x, gain, epsilon, gradient, *gradients)
        return gradients

    _core.layer_norm(x, gain, bias, epsilon, output := _like(x))
    return output, backward


@differentiable
def dropout(
    x: Floats, residual: Floats | None, *, rate: float, seed: int, first_row: int
) -> tuple[Floats, Backward]:
    """Drops a share `rate` of x, then adds the residual."""

    def backward(gradient: Floats) -> list[Floats]:
        _core.dropout(gradient, None, rate, seed, first_row, by_x := _like(gradient))
        return [by_x, gradient]

    _core.dropout(x, residual, rate, seed, first_row, output := _like(x))
    return output, backward


@differentiable
def attend(
    qkv: Floats, *, offsets: Ints, heads: int, causal: bool, past: int = 0, threads: int = 1
) -> tuple[Floats, Backward]:
    """Attention within each sequence. The first `past` rows give keys and values only."""

    def backward(gradient: Floats) -> list[Floats]:
        _core.attend_backward(qkv, offsets, heads, causal, gradient, by_qkv := _like(qkv))
        return [by_qkv]

    output = scratch(len(qkv) - past, qkv.shape[1] // 3)
    _core.attend(qkv, offsets, heads, causal, output, threads)
    return output, backward


@differentiable
def recur(
    inputs: Floats,
    weight: Floats,
    *,
    offsets: Ints,
    cells: Floats | None,
    first_outputs: Floats | None = None,
    first_cells: Floats | None = None,
) -> tuple[Floats, Backward]:
    """An LSTM, which fills `cells`, or without them an Elman network. Overwrites `inputs`."""
    outputs = scratch(len(inputs), len(weight))
    _core.recur(inputs, weight, offsets, first_outputs, first_cells, outputs, cells)

    def backward(gradient: Floats) -> list[Floats]:
        _core.recur_backward(inputs, weight, offsets, cells, gradient, by_inputs := _like(inputs))
        earlier = _like(outputs)
        earlier[1:] = outputs[:-1]
        earlier[offsets[:-1]] = 0
        return [by_inputs, _product(earlier.T, by_inputs)]

    return outputs, backward


@differentiable
def concatenate_recent(x: Floats, *, offsets: Ints, count: int) -> tuple[Floats, Backward]:
    """Each row beside the `count - 1` before it, latest first; zeros before a sequence starts."""
    rows, width = x.shape
    before_start = positions_in(offsets)[:, None] < np.arange(count)
    recent = scratch(rows, count * width).reshape(rows, count, width)
    for lag in range(min(count, rows)):
        recent[lag:, lag] = x[: rows - lag]
    recent[before_start] = 0

    def backward(gradient: Floats) -> list[Floats]:
        by_lag = gradient.reshape(rows, count, width).copy()
        by_lag[before_start] = 0
        by_x = zeros(rows, width)
        for lag in range(min(count, rows)):
            by_x[: rows - lag] += by_lag[lag:, lag]
        return [by_x]

    return recent.reshape(rows, count * width), backward


@differentiable
def running_mean(x: Floats, *, offsets: Ints) -> tuple[Floats, Backward]:
    """The mean of each row and the earlier ones of its sequence."""
    counts = (positions_in(offsets)[:, None] + 1).astype(np.float32)
    sequences = [slice(start, end) for start, end in pairwise(offsets.tolist())]
    means = _like(x)
    for rows in sequences:
        np.cumsum(x[rows], axis=0, out=means[rows])
    means /= counts

    def backward(gradient: Floats) -> list[Floats]:
        by_x = gradient / counts
        for rows in sequences:
            by_x[rows] = np.cumsum(by_x[rows][::-1], axis=0)[::-1]
        return [by_x]

    return means, backward


@differentiable
def cross_entropy(
    hidden: Floats, table: Floats, bias: Floats, *, targets: Ints, scale: float
) -> tuple[Any, Backward]:
    """`scale` times the targets' log loss under softmax(hidden @ table.T + bias).

    It must be the last operation: its gradients come with its value, while the logits exist.
    """
    gradients = _like(hidden), _like(table), np.empty_like(bias)
    return _core.cross_entropy(hidden, table, bias, targets, scale, *gradients), lambda _: gradients
