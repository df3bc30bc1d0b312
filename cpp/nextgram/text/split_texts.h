#pragma once

#include "nextgram/text/fields.h"
#include "nextgram/text/tokenizer.h"

namespace nextgram {

// Tokenizer::split, for tokens that lie between delimiters. `delimiters(isa, bytes)` gives the mask
// of those among 64 bytes.
template <class Delimiters>
void split_texts(std::span<const std::string_view> texts, bool with_spans, Tokens& tokens,
                 const Delimiters& delimiters) {
  tokens.storage.reserve(separated_bytes(texts) + kTextPadding);
  for (const std::string_view text : texts) tokens.storage.append(text);

  simd::vectorised([&](auto isa) {
    const auto mask = [&](const char* bytes) { return delimiters(isa, bytes); };
    const char* copy = tokens.storage.data();
    for (const std::string_view text : texts) {
      split_fields({copy, text.size()}, mask, tokens.items);
      tokens.ends.push_back(tokens.items.size());
      while (with_spans && tokens.spans.size() < tokens.items.size()) {
        const std::string_view token = tokens.items[tokens.spans.size()];
        const size_t begin = token.data() - copy;
        tokens.spans.push_back({begin, begin + token.size()});
      }
      copy += text.size();
    }
  });
}

}  // namespace nextgram
