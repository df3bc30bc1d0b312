"""The smoothers by name, with their options."""

from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any, NamedTuple

from nextgram import _core
from nextgram.errors import InputError, InputTypeError, check_integer, warn

DEFAULT_SMOOTHING = "modified-kneser-ney"


class Option(NamedTuple):
    """A smoother's one parameter."""

    name: str
    default: float | None
    largest: float

    def checked(self, value: object) -> float:
        # Far smaller values would round a probability to zero.
        smallest = 1e-12
        if isinstance(value, bool) or not isinstance(value, Real):
            raise InputTypeError(f"{self.name} must be a number, not {type(value).__name__}")
        if not smallest <= float(value) <= self.largest:
            raise InputError(
                f"{self.name} must be from {smallest:g} to {self.largest:g}, not {value}"
            )
        return float(value)


class Method(NamedTuple):
    make: Callable[..., _core.Smoother]
    option: Option | None = None
    fallback: str = ""  # the discounts of an order whose counts give none


_DISCOUNT = Option("discount", None, 1)

METHODS = {
    "mle": Method(_core.MaximumLikelihood),
    "witten-bell": Method(_core.WittenBell),
    "absolute": Method(_core.AbsoluteDiscounting, _DISCOUNT, fallback="0.5"),
    "katz": Method(_core.Katz, fallback="0.5"),
    "kneser-ney": Method(_core.KneserNey, _DISCOUNT, fallback="0.5"),
    "modified-kneser-ney": Method(
        lambda: _core.ModifiedKneserNey((0.5, 1, 1.5)), fallback="0.5, 1 and 1.5"
    ),
}


class Smoothing:
    """How to turn counts into a model. Making one checks every argument."""

    def __init__(self, name: str, prune: Iterable[int] | None = None, **options: Any) -> None:
        if not isinstance(name, str) or name not in METHODS:
            raise InputError(f"there is no smoothing {name!r}; choose from {', '.join(METHODS)}")
        self.name = name
        self.prune = _checked_thresholds(prune)
        self._method = METHODS[name]
        self._arguments = []
        if option := self._method.option:
            value = options.pop(option.name, None)
            self._arguments.append(option.default if value is None else option.checked(value))
        for other, value in options.items():
            if value is not None:
                users = [n for n, m in METHODS.items() if m.option and m.option.name == other]
                raise InputError(f"{other} is an option of {' and '.join(users)}, not of {name}")

    def check_order(self, order: int) -> None:
        if len(self.prune) > order:
            raise InputError(f"prune has {len(self.prune)} thresholds, but the order is {order}")

    def estimate(self, counts: _core.CountTable, job: _core.Job) -> _core.BackoffTable:
        smoother = self._method.make(*self._arguments)
        table = _core.estimate(counts, smoother, self.prune, job)
        if orders := smoother.fallback_orders:
            warn(
                f"the counts of order {', '.join(map(str, orders))} give no discounts for "
                f"{self.name}, so the fallback of {self._method.fallback} is used there; this is "
                "usual for a small or repetitive corpus, and for characters"
            )
        return table


def _checked_thresholds(prune: Iterable[int] | None) -> list[int]:
    if prune is None:
        return []
    if isinstance(prune, str | bytes) or not isinstance(prune, Iterable):
        raise InputTypeError(
            f"prune takes a count for each order, such as [0, 0, 1], not {prune!r}"
        )
    thresholds = [check_integer("a threshold in prune", count, 0, 2**63) for count in prune]
    if thresholds != sorted(thresholds):
        raise InputError(
            f"the thresholds in prune must not fall as the order rises, but are {thresholds}: "
            "an n-gram needs the shorter ones inside it"
        )
    return thresholds
