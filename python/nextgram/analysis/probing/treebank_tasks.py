"""Examples from treebanks: parts of speech, constituents and coreference."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, groupby

from numpy.random import Generator

from nextgram.analysis.constituents import read_trees
from nextgram.analysis.dependencies import Mention, mentions_in, read_conllu
from nextgram.analysis.probing.passages import Example, Passage, Span, Words
from nextgram.analysis.sources import Files

_PASSAGE_WORDS = 100


def parts_of_speech(source: Files, random: Generator) -> Iterator[Passage]:
    for sentence in read_conllu(source):
        examples = [Example(tag, ((i, i + 1),)) for i, tag in enumerate(sentence.tags) if tag]
        yield Passage(tuple(sentence.words), examples, sentence.document)


def phrase_labels(source: Files, random: Generator) -> Iterator[Passage]:
    for words, phrases in read_trees(source):
        yield Passage(tuple(words), [Example(label, (span,)) for span, label in phrases.items()])


def constituency(source: Files, random: Generator) -> Iterator[Passage]:
    """Phrases of two or more words, each with a span of its sentence and length that is none."""
    for words, phrases in read_trees(source):
        by_length: dict[int, list[Span]] = defaultdict(list)
        for start, end in phrases:
            if end - start > 1:
                by_length[end - start].append((start, end))
        examples = []
        for length, spans in by_length.items():
            starts = random.permutation(len(words) - length + 1).tolist()
            others = [(i, i + length) for i in starts if (i, i + length) not in phrases]
            for phrase, other in zip(spans, others, strict=False):
                examples += [Example("constituent", (phrase,)), Example("other", (other,))]
        yield Passage(tuple(words), examples)


def coreference(source: Files, random: Generator) -> Iterator[Passage]:
    """Consecutive sentences of a document are read together."""
    for document, group in groupby(read_conllu(source), lambda sentence: sentence.document):
        sentences = list(group)
        parts: list[Words] = []
        mentions: list[Mention] = []
        for sentence, found in zip(sentences, mentions_in(sentences), strict=True):
            length = sum(map(len, parts))
            if parts and length + len(sentence.words) > _PASSAGE_WORDS:
                yield Passage(tuple(chain(*parts)), _mention_pairs(mentions), document, parts)
                parts, mentions, length = [], [], 0
            parts.append(tuple(sentence.words))
            mentions += [Mention(m.start + length, m.end + length, m.entity) for m in found]
        yield Passage(tuple(chain(*parts)), _mention_pairs(mentions), document, parts)


def _mention_pairs(mentions: list[Mention]) -> list[Example]:
    """Each mention with its latest antecedent, and with the other entity's mention nearest to that.

    So the two kinds of pair are equally many, and about equally far apart.
    """
    examples = []
    for mention in mentions:
        earlier = [other for other in mentions if other.end <= mention.start]
        antecedents = [other for other in earlier if other.entity == mention.entity]
        if not antecedents:
            continue
        latest = antecedents[-1]
        rivals = [
            (abs(other.start - latest.start), other)
            for other in earlier
            if other.entity != mention.entity
            and (other.end <= latest.start or latest.end <= other.start)
        ]
        if rivals:
            examples.append(Example("same", (latest[:2], mention[:2])))
            examples.append(Example("different", (min(rivals)[1][:2], mention[:2])))
    return examples
