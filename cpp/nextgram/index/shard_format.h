// The sections of a shard's file, which docs/index-format.md describes.
#pragma once

#include "nextgram/base/checksum.h"
#include "nextgram/index/suffix_array.h"

namespace nextgram::index {

inline constexpr std::string_view kShardKind = "index shard";

// The section "header". The sizes and widths of all the others follow from it.
struct ShardHeader {
  // Separators are counted once for each run of this many symbols.
  static constexpr size_t kRunSymbols = 256;

  uint64_t largest_symbol;
  uint64_t symbols;  // with a separator before each document, and one after the last
  uint64_t documents;
  uint64_t skipped;  // blank records, which take an id but are not documents
  uint64_t metadata_bytes;
  uint64_t checksum;  // of the fields above, so that opening need not read a whole block

  uint64_t expected_checksum() const {
    return nextgram::checksum(bytes_of(std::span(this, 1)).first(offsetof(ShardHeader, checksum)));
  }

  unsigned symbol_bytes() const { return SymbolText::width_for(largest_symbol); }
  unsigned position_bits() const { return std::bit_width(symbols - 1); }
  unsigned count_bits() const { return std::bit_width(documents + 1); }
  unsigned skipped_bits() const { return std::bit_width(skipped); }
  unsigned metadata_bits() const { return std::bit_width(metadata_bytes); }
  size_t sample_count() const { return divide_up(symbols - 1, SuffixArray::kSampleStep); }
  size_t run_count() const { return divide_up(symbols, kRunSymbols); }
};

}  // namespace nextgram::index
