#pragma once

#include "nextgram/text/tokenizer.h"

namespace nextgram {

// A tokenizer that can spell any text, so "<unk>" and "<s>" are text like any other. Only markers
// that wrap a whole text are tokens, and this class takes care of those.
class SpellingTokenizer : public Tokenizer {
 public:
  void split(std::span<const std::string_view> texts, bool with_spans, Tokens& tokens) const final;

 protected:
  // As `split`, for texts without markers around them.
  virtual void spell(std::span<const std::string_view> texts, bool with_spans,
                     Tokens& tokens) const = 0;
};

// One token for each code point, or for each byte. White space is kept.
class CharacterTokenizer final : public SpellingTokenizer {
 public:
  explicit CharacterTokenizer(bool by_bytes) : by_bytes_(by_bytes) {}

  size_t measured_bytes(std::string_view text, std::span<const std::string_view>) const override {
    return literal_bytes(text);
  }
  void join(std::span<const std::string_view> tokens, std::string& text) const override;

 private:
  void spell(std::span<const std::string_view> texts, bool with_spans,
             Tokens& tokens) const override;

  bool by_bytes_;
};

}  // namespace nextgram
