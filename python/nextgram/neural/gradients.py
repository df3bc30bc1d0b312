"""Reverse-mode differentiation: autograd chains the backward passes of our primitives."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec

import numpy as np
from autograd.core import make_vjp
from autograd.extend import defvjp, defvjp_argnums, primitive

from nextgram import _core
from nextgram.neural.batch import Floats, Ints

Weights = dict[str, Floats]
Backward = Callable[[Floats], Sequence[Any]]
P = ParamSpec("P")


def differentiable(operation: Callable[P, tuple[Floats, Backward]]) -> Callable[P, Floats]:
    """Makes a primitive of a function that returns its output and its backward pass.

    The backward pass takes the output's gradient, which it must not change, and returns those of
    the leading positional arguments.
    """

    def run(*args: Any, tape: list[Backward], **options: Any) -> Floats:
        output, backward = operation(*args, **options)
        tape.append(backward)
        return output

    def make_backward(traced: Sequence[int], output: Floats, args: Any, options: Any) -> Backward:
        def backward(gradient: Floats) -> list[Floats]:
            gradients = options["tape"].pop()(gradient)
            return [gradients[position] for position in traced]

        return backward

    recorded: Callable[..., Floats] = primitive(run)
    defvjp_argnums(recorded, make_backward)

    @functools.wraps(operation)
    def apply(*args: P.args, **options: P.kwargs) -> Floats:
        return recorded(*args, tape=[], **options)

    return apply


class RowGradient(NamedTuple):
    """The gradient of a weight table of which only these rows were used."""

    indices: Ints
    rows: Floats


# Each use of a weight is a leaf that reports its own gradient. Differentiating by the dictionary of
# weights would instead zero a copy of the whole model at every step and add into that.
_leaf = primitive(lambda root, weight, uses: weight)
defvjp(_leaf, lambda output, root, weight, uses: lambda gradient: uses.append(gradient) or 0.0)


def loss_and_gradients(
    loss: Callable[[Callable[[str], Floats]], Floats], weights: Weights
) -> tuple[float, Weights]:
    """Calls `loss` with a way to get weights by name. Those it does not use have no gradient."""
    uses: dict[str, list[Floats | RowGradient]] = defaultdict(list)
    backward, value = make_vjp(
        lambda root: loss(lambda name: _leaf(root, weights[name], uses[name])), 0.0
    )
    backward(1.0)
    return float(value), {name: _total(uses[name], weights[name]) for name in uses if uses[name]}


def _total(parts: list[Floats | RowGradient], weight: Floats) -> Floats:
    dense = [part for part in parts if not isinstance(part, RowGradient)]
    total = functools.reduce(np.add, dense) if dense else zeros(*weight.shape)
    for part in parts:
        if isinstance(part, RowGradient):
            _core.add_rows(part.rows, part.indices, total)
    return total


def zeros(rows: int, columns: int) -> Floats:
    matrix = _core.scratch(rows, columns)
    matrix.fill(0)
    return matrix
