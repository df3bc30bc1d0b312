// The .ngc format. docs/counts.md gives the layout.
#pragma once

#include "nextgram/count/count_table.h"
#include "nextgram/formats/container.h"

namespace nextgram {

inline constexpr std::string_view kCountFileKind = "counts";

// `tokenizer` is stored for the caller, as opaque bytes.
void write_count_file(const CountTable& table, std::string_view tokenizer, const ByteSink& sink,
                      Job& job);

struct CountFile {
  CountTable table;
  std::string tokenizer;
};

// Copies a table out of a file. Throws FormatError unless every checksum holds and the n-grams
// form a trie.
CountFile read_count_file(Image image, Job& job);

}  // namespace nextgram
