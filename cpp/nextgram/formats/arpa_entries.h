#pragma once

#include "nextgram/formats/line_blocks.h"

namespace nextgram {

// ARPA's delimiters. Other control bytes may be part of a word.
inline constexpr std::string_view kArpaSpace = " \t\r\n";

// The parsed lines of part of an ARPA section. Reuse one between calls.
struct ArpaEntries {
  struct Entry {
    float prob;
    float backoff;
    uint64_t line;
  };
  Buffer<Entry> entries;
  Buffer<std::string_view> words;  // n for each entry, padded

  // The probabilities that were a little above zero, and are now zero.
  uint64_t clamped = 0;
  uint64_t first_clamped_line = 0;

  // Skips blank lines. Throws FormatError for any other that is not an n-gram of order n.
  void parse(Lines lines, unsigned n);
};

}  // namespace nextgram
