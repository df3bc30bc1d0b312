"""Opening any model, told by its content."""

import codecs
import os
import re
from typing import TYPE_CHECKING

from nextgram import _core
from nextgram.errors import FormatError, InputError, warn
from nextgram.files import (
    KENLM_MAGIC,
    STANDARD_STREAM,
    Decompressed,
    StrPath,
    checked_path,
    input_name,
    naming_file,
    open_raw,
    regular_size,
)
from nextgram.ngram.draft import Draft
from nextgram.ngram.model import NgramModel
from nextgram.progress import Job, running
from nextgram.text.tokenizer import Tokenizer, TokenizerLike, given_tokenizer

if TYPE_CHECKING:
    from nextgram.index.model import IndexModel
    from nextgram.mixing import MixedModel
    from nextgram.neural.model import NeuralModel

_HUB_PREFIX = "hf:"
_SAFETENSORS = re.compile(rb"(?s).{4}\0{4}\{")  # the size of a header, then its JSON
_FOREIGN_FILES = {
    KENLM_MAGIC: "this is a KenLM binary, which nextgram cannot read; use the ARPA file that it "
    "was built from",
    # It would parse as ARPA, but its probabilities are not yet interpolated.
    b"iARPA": "this is IRSTLM's intermediate iARPA, not ARPA; convert it with IRSTLM's "
    "compile-lm --text=yes",
}


def load(
    path: StrPath,
    *,
    tokenizer: TokenizerLike = None,
    lowercase: bool = False,
    normalize: str | None = None,
    verify: bool = True,
    threads: int | None = None,
) -> "NgramModel | NeuralModel | IndexModel | MixedModel":
    """Open a .ngm, ARPA or neural model's file, plain or compressed, or a saved mix.

    A Hugging Face model's folder, or "hf:NAME", goes to `neural.from_pretrained`. An index's
    folder gives `Index.model()`; only `Index.verify` reads all of that.

    A plain .ngm file is mapped, so processes share its memory. With `verify=False` it opens in
    milliseconds whatever its size; damage may then give wrong scores, but never a crash.

    An ARPA file holds no tokenizer, so give the one that split the training text.
    """
    chosen = given_tokenizer(tokenizer, lowercase, normalize)
    path = checked_path(path)
    if _is_mix(path):
        from nextgram.mix_file import read_mix

        return read_mix(path, lambda member: _load_one(member, chosen, verify, threads))
    return _load_one(path, chosen, verify, threads)


def _load_one(
    path: str, tokenizer: Tokenizer | None, verify: bool, threads: int | None
) -> "NgramModel | NeuralModel | IndexModel":
    if os.path.isfile(os.path.join(path, "manifest.json")):
        from nextgram.index.index import Index

        model = Index.open(path).model()
        if tokenizer not in (None, model.tokenizer):
            raise InputError(f"{path} holds its own tokenizer ({model.tokenizer}); leave yours out")
        return model
    with running(threads) as job:
        found = _read_any(path, job, tokenizer)
        if isinstance(found, Draft):
            return NgramModel(found.build(job))
    if isinstance(found, NgramModel):
        if verify:
            found.verify(threads=threads)
    elif path.startswith(_HUB_PREFIX):
        found.path = path
    elif path != STANDARD_STREAM:
        found.path = os.path.realpath(path)
    return found


def _is_mix(path: str) -> bool:
    if path == STANDARD_STREAM or not os.path.isfile(path):
        return False
    with open_raw(path) as raw:
        start = raw.read(1 << 16).removeprefix(codecs.BOM_UTF8).lstrip()
    return start.startswith(b"{") and b'"nextgram-mix"' in start


def read_model(path: str, job: Job, tokenizer: Tokenizer | None = None) -> NgramModel | Draft:
    """An n-gram model in the form that is cheapest to get, unverified."""
    found = _read_any(path, job, tokenizer)
    if not isinstance(found, NgramModel | Draft):
        raise InputError(f"{input_name(path)} is a neural model, and this needs an n-gram model")
    return found


def _read_any(
    path: str, job: Job, tokenizer: Tokenizer | None
) -> "NgramModel | NeuralModel | Draft":
    found = _read(path, job, tokenizer or Tokenizer())
    if tokenizer is None or tokenizer == found.tokenizer:
        return found
    if isinstance(found, NgramModel) and found.tokenizer == Tokenizer():
        # It came from ARPA, or was trained on text that was already split.
        found.verify(threads=job.threads)
        return found._draft(job)._replace(tokenizer=tokenizer)
    raise InputError(
        f"{input_name(path)} holds the tokenizer that it was trained with ({found.tokenizer}), "
        "so it cannot take another; leave the tokenizer out"
    )


def _read(path: str, job: Job, tokenizer: Tokenizer) -> "NgramModel | NeuralModel | Draft":
    if path.startswith(_HUB_PREFIX) or os.path.isfile(os.path.join(path, "config.json")):
        from nextgram.neural.pretrained import from_pretrained

        return from_pretrained(path.removeprefix(_HUB_PREFIX))
    name = input_name(path)
    if _is_mix(path):
        raise InputError(f"{name} is a mix; merge it into one model with nextgram mix -o model.ngm")
    with open_raw(path) as raw, naming_file(name):
        if path != STANDARD_STREAM and regular_size(raw) and raw.peek().startswith(_core.MAGIC):
            return NgramModel(_core.ModelFile.map(raw.fileno()), path)
        file = Decompressed(raw, name)
        readinto = file.reporting_reader(job.progress)
        if file.starts_with(_core.MAGIC):
            return NgramModel(_core.ModelFile.read(readinto))
        for opening, refusal in _FOREIGN_FILES.items():
            if file.peek().lstrip().startswith(opening):
                raise FormatError(refusal)
        if _SAFETENSORS.match(file.peek()):
            from nextgram.neural.model import NeuralModel

            return NeuralModel.from_bytes(file.read())
        table, mended = _core.read_arpa(readinto, job)
    for message in mended:
        warn(f"{name}: {message}")
    return Draft(table, tokenizer, smoothing=None)
