import functools
import random

import pytest

import nextgram as ng

NOUNS = ["cat", "dog", "bird", "fish", "horse", "mouse"]
VERBS = ["sees", "likes", "hears", "finds"]
EITHER = ["walks", "calls", "drinks"]  # a noun or a verb, as only its context tells
ADJECTIVES = ["old", "red", "big", "shy"]


def toy_sentence(choose):
    """Rows of (word, tag, head, relation), and the tree, of "the (old) cat sees a (red) dog"."""
    subject, thing = (
        [
            (choose(["the", "a"]), "DET"),
            *((choose(ADJECTIVES), "ADJ") for _ in range(choose([0, 1, 2]))),
            (choose(NOUNS + EITHER), "NOUN"),
        ]
        for _ in range(2)
    )
    verb, at = choose(VERBS + EITHER), len(subject) + 1

    def attached(phrase, noun_at, relation):
        names = {"DET": "det", "ADJ": "amod"}
        rows = [(word, tag, noun_at, names[tag]) for word, tag in phrase[:-1]]
        return [*rows, (*phrase[-1], at, relation)]

    def bracketed(phrase):
        return f"(NP {' '.join(f'({tag} {word})' for word, tag in phrase)})"

    rows = [
        *attached(subject, at - 1, "nsubj"),
        (verb, "VERB", 0, "root"),
        *attached(thing, at + len(thing), "obj"),
    ]
    return rows, f"(ROOT (S {bracketed(subject)}\n  (VP (VERB {verb}) {bracketed(thing)})))"


def as_conllu(rows):
    """Two nouns corefer if they are the same word."""
    return "".join(
        f"{number}\t{word}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\t"
        f"{f'Entity=({word}-animal)' if tag == 'NOUN' else '_'}\n"
        for number, (word, tag, head, relation) in enumerate(rows, 1)
    )


@pytest.fixture(scope="session")
def toy_sentences():
    choose = random.Random(0).choice
    return [toy_sentence(choose) for _ in range(400)]


@pytest.fixture(scope="session")
def toy_texts(toy_sentences):
    return [" ".join(row[0] for row in rows) for rows, _ in toy_sentences]


@pytest.fixture(scope="session")
def toy(toy_sentences, tmp_path_factory):
    """A folder with train.conllu, test.conllu, train.ptb and test.ptb."""
    folder = tmp_path_factory.mktemp("treebank")
    for side, sentences in ("train", toy_sentences[:300]), ("test", toy_sentences[300:]):
        blocks = [
            ("# newdoc\n" if number % 8 == 0 else "") + as_conllu(rows)
            for number, (rows, _) in enumerate(sentences)
        ]
        (folder / f"{side}.conllu").write_text("\n".join(blocks) + "\n")
        (folder / f"{side}.ptb").write_text("\n\n".join(tree for _, tree in sentences))
    return folder


@pytest.fixture(scope="session")
def toy_net(toy_texts):
    """A small network of any architecture, trained on the toy language."""

    @functools.cache
    def train(arch="lstm", tokenizer="whitespace", **options):
        shape = {"dim": 32, "layers": 2, "heads": 2, "context": 16, "max_steps": 60} | options
        return ng.neural.train(
            toy_texts, arch, tokenizer=tokenizer, learning_rate=0.02, threads=1, **shape
        )

    return train
