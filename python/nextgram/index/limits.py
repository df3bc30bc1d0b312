"""How large a shard may grow."""

from typing import NamedTuple

from nextgram.errors import InputError, check_integer
from nextgram.memory import as_size, memory_budget

# For the interpreter, the tokenizer and the blocks that are being read.
_RESERVE = 128 << 20
# Longer shards would need 64-bit positions while they are sorted.
_LONGEST_SHARD = (1 << 31) - 1


class Limits(NamedTuple):
    budget: int
    symbols: int  # tokens and separators; a longer document gets a shard of its own

    @classmethod
    def of(cls, memory: str | int | None, shard_tokens: int | None) -> "Limits":
        longest = (
            _LONGEST_SHARD
            if shard_tokens is None
            else check_integer("shard_tokens", shard_tokens, 1)
        )
        return cls(memory_budget(memory), min(longest + 1, _LONGEST_SHARD))

    @property
    def memory(self) -> int:
        """What is left for a shard and the vocabulary."""
        return self.budget - min(_RESERVE, self.budget * 3 // 4)

    def memory_beside(self, vocabulary: int) -> int:
        """What is left for a shard, given the bytes that the vocabulary takes."""
        if vocabulary > self.memory * 3 // 4:
            raise InputError(
                f"the vocabulary has grown to {as_size(vocabulary)}, which leaves too little of "
                f"{as_size(self.budget)} for the text; raise memory= and run the build again"
            )
        return self.memory - vocabulary

    def exceeded_by(self, what: str) -> InputError:
        return InputError(
            f"{what} is too long to index in {as_size(self.budget)} of memory, as a shard holds "
            "whole documents; raise memory= (about 10 bytes a token), or split it into several"
        )
