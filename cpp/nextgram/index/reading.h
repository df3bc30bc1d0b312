// Texts as symbols. Ids among the texts are places in the vocabulary.
#pragma once

#include "nextgram/index/alphabet.h"
#include "nextgram/text/encoder.h"

namespace nextgram::index {

enum class Role {
  kQuery,     // a leading <s> and a final </s> become separators
  kDocument,  // they are dropped, and a blank text is empty
};

// These append to `out`. Tokens that the vocabulary lacks become kAbsent.
void read_texts(std::span<const Text> texts, const Tokenizer& tokenizer, const Lexicon& lexicon,
                Role role, Encoder& encoder, Patterns& out);
void read_texts(std::span<const Text> texts, const Tokenizer& tokenizer, const Lexicon& lexicon,
                Role role, Job& job, Patterns& out);

// Throws InputTypeError if a text is ids, which say nothing without their vocabulary.
void refuse_ids(std::span<const Text> texts);

// Reads documents, and adds their new tokens to a learned vocabulary in the order of their first
// occurrence.
Patterns learn_texts(std::span<const Text> texts, const Tokenizer& tokenizer,
                     VocabularyBuilder& vocabulary, Job& job);

}  // namespace nextgram::index
