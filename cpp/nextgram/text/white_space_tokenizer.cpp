#include "nextgram/text/white_space_tokenizer.h"

#include "nextgram/text/split_texts.h"

namespace nextgram {

void WhiteSpaceTokenizer::split(std::span<const std::string_view> texts, bool with_spans,
                                Tokens& tokens) const {
  split_texts(texts, with_spans, tokens, [](auto isa, const char* bytes) {
    return isa.bytes_between(bytes, '\t', '\r') | isa.bytes_between(bytes, ' ', ' ');
  });
}

}  // namespace nextgram
