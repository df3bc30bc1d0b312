#pragma once

#include "nextgram/text/tokenizer.h"

namespace nextgram {

constexpr bool is_white_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

// Splits at space and \t \n \v \f \r.
class WhiteSpaceTokenizer final : public Tokenizer {
 public:
  void split(std::span<const std::string_view> texts, bool with_spans,
             Tokens& tokens) const override;

  size_t measured_bytes(std::string_view, std::span<const std::string_view> tokens) const override {
    return separated_bytes(tokens);
  }
};

}  // namespace nextgram
