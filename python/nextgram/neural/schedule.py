"""How long a run is, and its learning rate on the way."""

from __future__ import annotations

import math

from nextgram.neural.config import Recipe
from nextgram.neural.examples import Examples

# Left to itself, a run is long enough to learn a tiny corpus, and ends in minutes on a huge one.
_FEWEST_STEPS = 400
_MOST_TOKENS = 10_000_000

_EVALUATIONS = 12
_TRAINING_PER_HELD_OUT_TOKEN = 8  # keeps evaluation to about 4% of the time


class Schedule:
    def __init__(
        self, recipe: Recipe, usual_epochs: float, examples: Examples, valid: Examples | None
    ) -> None:
        self._recipe = recipe
        self.steps_per_epoch = math.ceil(len(examples.lengths) / recipe.batch_size)
        tokens_per_step = int(examples.lengths.sum()) / self.steps_per_epoch
        if recipe.epochs is not None:
            steps = math.ceil(recipe.epochs * self.steps_per_epoch)
            self.steps = steps if recipe.max_steps is None else min(steps, recipe.max_steps)
        elif recipe.max_steps is not None:
            self.steps = recipe.max_steps
        else:
            self.steps = math.ceil(usual_epochs * self.steps_per_epoch)
            if recipe.max_minutes is None:
                self.steps = min(self.steps, math.ceil(_MOST_TOKENS / tokens_per_step))
            self.steps = max(self.steps, _FEWEST_STEPS)
        held_out = int(valid.lengths.sum()) if valid else 0
        self._shortest_gap = _TRAINING_PER_HELD_OUT_TOKEN * held_out / tokens_per_step

    def progress(self, step: int, seconds: float) -> float:
        """The share of the run that is over, by steps or by time, whichever is further on."""
        minutes = self._recipe.max_minutes
        by_steps = step / self.steps if self.steps else 1.0
        return max(by_steps, seconds / 60 / minutes if minutes else 0.0)

    def expected_steps(self, step: int, seconds: float) -> int:
        """The run's length, judged after at least one step."""
        return round(step / self.progress(step, seconds))

    def learning_rate(self, step: int, seconds: float) -> float:
        """The rate of the step that follows these."""
        warmup = self._recipe.warmup
        rising = self.progress(step + 1, seconds) / warmup if warmup else 1.0
        falling = (1 - self.progress(step, seconds)) / (1 - warmup)
        return self._recipe.learning_rate * min(rising, falling, 1.0)

    def evaluation_is_due(self, step: int, seconds: float, last_step: int) -> bool:
        progress, gap = self.progress(step, seconds), step - last_step
        if progress >= 1:
            return True
        if self._recipe.eval_every is not None:
            return gap >= self._recipe.eval_every
        expected_steps = self.expected_steps(step, seconds)
        epochs_gap = max(self.steps_per_epoch, _FEWEST_STEPS / _EVALUATIONS)
        return gap >= max(min(expected_steps / _EVALUATIONS, epochs_gap), self._shortest_gap)
