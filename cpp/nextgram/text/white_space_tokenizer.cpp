#include "nextgram/text/white_space_tokenizer.h"

#include "nextgram/text/fields.h"

namespace nextgram {

void WhiteSpaceTokenizer::split(std::span<const std::string_view> texts, bool with_spans,
                                Tokens& tokens) const {
  tokens.storage.reserve(separated_bytes(texts) + kTextPadding);
  for (const std::string_view text : texts) tokens.storage.append(text);

  simd::vectorised([&](auto isa) {
    const auto white_space = [&](const char* bytes) {
      return isa.bytes_between(bytes, '\t', '\r') | isa.bytes_between(bytes, ' ', ' ');
    };
    const char* copy = tokens.storage.data();
    for (const std::string_view text : texts) {
      split_fields({copy, text.size()}, white_space, tokens.items);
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
