#pragma once

#include "nextgram/base/job.h"
#include "nextgram/text/vocabulary.h"

namespace nextgram {

struct RankedVocabulary {
  Vocabulary vocabulary;
  Buffer<WordId> new_ids;  // by old id
};

// Renumbers words: the special tokens, then by falling weight, ties by bytes. Frequent words then
// share cache lines. Weights are below 2^63. A word of weight zero is dropped, and becomes <unk>,
// as do those after the first `max_words`.
RankedVocabulary rank_words(const Vocabulary& words, std::span<const uint64_t> weights, Job& job,
                            size_t max_words = SIZE_MAX);

// The most bytes that a builder of these words and their weights take, as it grows and is ranked.
uint64_t memory_to_rank(const Vocabulary& words);

// Replaces each id of a stream, and keeps its flag.
void renumber(std::span<WordId> ids, std::span<const WordId> new_ids);

}  // namespace nextgram
