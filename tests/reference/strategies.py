"""Random corpora and models for Hypothesis."""

from hypothesis import strategies as st

from .ngrams import BOS, EOS, UNK

# Long words take the vocabulary's other path, and two of these share their first eleven bytes.
WORDS = ["a", "b", "c", "d", "é", "x\0y", "internationalisation", "internationalised", UNK]

sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12)
corpora = st.lists(sentences, min_size=1, max_size=30)
queries = st.lists(st.lists(st.sampled_from([*WORDS, "unseen"]), max_size=12), max_size=6)


@st.composite
def arbitrary_models(draw):
    """An order and a table that need not sum to 1, nor hold any n-gram's prefix or suffix."""
    order = draw(st.integers(1, 5))
    inner = st.sampled_from(["a", "b", "c", UNK])
    ngrams = {(word,) for word in ("a", "b", "c", UNK, BOS, EOS)}
    for n in range(2, order + 1):
        parts = [inner | st.just(BOS), *[inner] * (n - 2), inner | st.just(EOS)]
        ngrams |= draw(st.sets(st.tuples(*parts), max_size=12))
    probs = st.integers(-64, 0).map(lambda steps: steps / 16)
    backoffs = st.just(0.0) | st.integers(-32, 8).map(lambda steps: steps / 16)
    shuffled = draw(st.permutations(sorted(ngrams)))
    return order, {
        ngram: (draw(probs), draw(backoffs) if len(ngram) < order else 0.0) for ngram in shuffled
    }
