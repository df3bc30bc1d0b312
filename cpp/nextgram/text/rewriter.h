#pragma once

#include <atomic>

#include "nextgram/text/tokenizer.h"

namespace nextgram {

// A change to text, such as lower-casing, that never looks across ASCII white space. Thread-safe.
class Rewriter {
 public:
  // What becomes of one character. A run of text is rewritten character by character, unless one of
  // them needs its context, or a mark meets a mark: those may change places.
  class Rule {
   public:
    static constexpr size_t kMostBytes = 7;
    enum Trait : uint8_t {
      kNeedsContext = 8,
      kOpensWithMark = 16,
      kEndsWithMark = 32,
      kJoinsPrevious = 64,  // in origins, it and the character before it are one part
      kChanges = 128,
    };

    // An empty result must have a trait, so that no rule is all zeros.
    Rule(std::string_view result, unsigned traits) {
      if (result.size() > kMostBytes) traits |= kNeedsContext;
      const size_t size = result.copy(reinterpret_cast<char*>(&bits_), kMostBytes);
      bits_ |= uint64_t{traits | size} << kTraitShift;
    }

    bool has(unsigned any_of_traits) const { return bits_ >> kTraitShift & any_of_traits; }
    size_t size() const { return bits_ >> kTraitShift & kMostBytes; }

    // Writes eight bytes, of which the first size() are the result.
    void write(char* out) const { store(out, bits_); }

   private:
    static constexpr unsigned kTraitShift = 8 * kMostBytes;

    uint64_t bits_ = 0;
  };

  virtual ~Rewriter() = default;

  // Rewrites runs of text, each followed by \n. The result has as many \n.
  virtual std::string rewrite(std::string_view runs) const = 0;
  // For each byte of rewrite(runs), the bytes of `runs` that it came from.
  virtual std::vector<TextSpan> origins(std::string_view runs) const = 0;

  // Each rule is worked out once, when its character is first met.
  Rule rule(char32_t code) const {
    if (code >= kCodesWithRules) [[unlikely]] {
      return {"", Rule::kNeedsContext};
    }
    uint64_t bits = rules_[code].load(std::memory_order_relaxed);
    if (bits == 0) [[unlikely]] {
      bits = std::bit_cast<uint64_t>(work_out_rule(code));
      rules_[code].store(bits, std::memory_order_relaxed);
    }
    return std::bit_cast<Rule>(bits);
  }

 private:
  static constexpr char32_t kCodesWithRules = 0x20000;

  virtual Rule work_out_rule(char32_t code) const = 0;

  mutable std::vector<std::atomic<uint64_t>> rules_ =
      std::vector<std::atomic<uint64_t>>(kCodesWithRules);
};

}  // namespace nextgram
