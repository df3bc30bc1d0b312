"""CCNet's perplexity of a document, step by step as its pipeline describes it."""

import unicodedata

SIGNS = "，。、„”“«»」「《》´∶：？！（）；–—．～’…━〈〉【】％►"
PLAIN = [*",.,", *'"' * 9, *"'::?!();-", " - ", ". ", "~", "'", "...", *"-<>[]%-"]


def normalize(text):
    text = unicodedata.normalize("NFD", text.strip().lower())
    text = "".join(sign for sign in text if unicodedata.category(sign) != "Mn")
    text = "".join("0" if sign.isdecimal() else sign for sign in text)
    for sign, plain in zip(SIGNS, PLAIN, strict=True):
        text = text.replace(sign, plain)
    return "".join(sign for sign in text if not (ord(sign) < 32 or 127 <= ord(sign) < 160))


def perplexity(text, pieces, model):
    """`pieces` is a SentencePieceProcessor, and `model` a kenlm.Model."""
    line = " ".join(pieces.encode_as_pieces(normalize(text)))
    return round(10.0 ** (-model.score(line) / (len(line.split()) + 1)), 1) if line else None


def bucket(perplexity, head, tail):
    return "head" if perplexity < head else "middle" if perplexity < tail else "tail"
