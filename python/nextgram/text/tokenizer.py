"""Tokenizers, as models store them."""

import json

from nextgram import _core
from nextgram.errors import FormatError, InputError


class Tokenizer:
    """Splits text into tokens. The default splits at space and `\\t\\n\\v\\f\\r`."""

    def __init__(self, name: str = "whitespace") -> None:
        if name != "whitespace":
            raise InputError(f"there is no tokenizer {name!r}; choose 'whitespace'")
        self.name = name
        self.engine: _core.Tokenizer = _core.WhiteSpaceTokenizer()

    def to_bytes(self) -> bytes:
        """All that it takes to tokenise the same way again."""
        return json.dumps({"kind": self.name}).encode()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Tokenizer":
        try:
            return cls(json.loads(stored)["kind"])
        except (ValueError, KeyError, TypeError) as error:
            raise FormatError(f"its tokenizer cannot be read: {error}") from error

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash(self.to_bytes())

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name}>"
