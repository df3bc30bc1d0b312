"""Turning a corpus into ids, while learning its vocabulary."""

from nextgram import _core
from nextgram.errors import InputError, warn
from nextgram.files import input_name
from nextgram.progress import Job
from nextgram.text.corpus import CorpusLike, paths_of, read_blocks
from nextgram.text.tokenizer import Tokenizer


def read_token_stream(corpus: CorpusLike, tokenizer: Tokenizer, job: Job) -> _core.TokenStream:
    builder = _core.TokenStreamBuilder(tokenizer.engine)
    inner_markers, first_marker = 0, ""
    for block in read_blocks(corpus, job.progress):
        count, index = builder.add(block.texts, job)
        if count and not inner_markers:
            first_marker = block.where(index)
        inner_markers += count
    if builder.empty:
        raise empty_corpus_error(corpus)
    if inner_markers:
        warn(
            f"{inner_markers} literal <s> or </s> inside texts were trained as <unk>; "
            f"the first is in {first_marker}"
        )
    return builder.finish(job)


def empty_corpus_error(corpus: CorpusLike) -> InputError:
    name = ", ".join(map(input_name, paths_of(corpus)[:3])) or "the corpus"
    return InputError(f"{name} is empty: it has no text but blank lines")
