"""The tasks by name."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from nextgram.analysis.probing import numeracy, own_tasks, treebank_tasks
from nextgram.analysis.probing.passages import Passage, Split
from nextgram.errors import InputError

Unit = Literal["word", "span", "pair", "sentence"]
Reader = Callable[[Any, np.random.Generator], Iterator[Passage]]


class Task(NamedTuple):
    read: Reader | None
    """None for numeracy, which makes its own texts."""
    questions: dict[str, Unit]
    """What each of its questions labels."""
    needs: str = "a label"

    def split(self, train: Any, test: Any, max_words: int | None, seed: int) -> Split:
        random = np.random.default_rng([seed, 0])
        if self.read is None:
            return Split.of(*numeracy.number_passages(train, test, random), max_words, seed)
        if train is None:
            raise InputError("this task needs labelled data: give train= or --train")
        trained = self._passages(train, "training", random)
        tested = None if test is None else self._passages(test, "test", random)
        return Split.of(trained, tested, max_words, seed)

    def _passages(self, source: Any, side: str, random: np.random.Generator) -> list[Passage]:
        assert self.read
        if passages := [passage for passage in self.read(source, random) if passage.examples]:
            return passages
        raise InputError(f"the {side} data has no examples: nothing in it has {self.needs}")


def _own(labeller: own_tasks.Labeller, unit: Unit) -> Task:
    return Task(partial(own_tasks.read_labelled, labeller), {"": unit})


TASKS = {
    "pos": Task(treebank_tasks.parts_of_speech, {"": "word"}, "a UPOS tag"),
    "constituency": Task(treebank_tasks.constituency, {"": "span"}, "a phrase of several words"),
    "labels": Task(treebank_tasks.phrase_labels, {"": "span"}, "a phrase"),
    "coreference": Task(
        treebank_tasks.coreference, {"": "pair"}, "Entity= annotations of two mentions that corefer"
    ),
    "numeracy": Task(None, {numeracy.COMPARE: "pair", numeracy.DECODE: "word"}),
    "words": _own(own_tasks.labelled_words, "word"),
    "spans": _own(own_tasks.labelled_span, "span"),
    "span-pairs": _own(own_tasks.labelled_pair, "pair"),
    "sentences": _own(own_tasks.labelled_sentence, "sentence"),
}
