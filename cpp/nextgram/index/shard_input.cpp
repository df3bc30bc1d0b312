#include "nextgram/index/shard_input.h"

namespace nextgram::index {

size_t PendingShard::fill(const Patterns& records, std::span<const std::string_view> metadata,
                          size_t first, Limits limits) {
  for (size_t i = first; i < records.size(); ++i) {
    const Pattern document = records[i];
    if (document.empty()) {
      ++records_.skipped;
      continue;
    }
    const Symbol largest = std::max(largest_, std::ranges::max(document));
    if (largest == kAbsent) {
      throw InputError("a text holds a token that its tokenizer does not have");
    }
    const std::string_view fields = metadata.empty() ? "" : metadata[i];
    const size_t symbols = symbols_.size() + document.size() + 1;
    const size_t record_bytes = records_.metadata.size() + fields.size() +
                                2 * sizeof(uint64_t) * records_.metadata_offsets.size();
    if ((has_documents() && symbols > limits.symbols) ||
        memory_to_write(symbols, largest) + record_bytes > limits.memory)
      return i;

    largest_ = largest;
    symbols_.append(document);
    symbols_.push_back(kSeparator);
    records_.skipped_before.push_back(records_.skipped);
    records_.metadata.append(fields);
    records_.metadata_offsets.push_back(records_.metadata.size());
  }
  return records.size();
}

void PendingShard::write(const ByteSink& sink, Job& job) {
  ShardText text(std::move(symbols_));
  const Records records = std::move(records_);
  clear();
  write_shard(std::move(text), records, sink, job);
}

void PendingShard::clear() {
  symbols_ = Buffer<Symbol>(1);
  largest_ = kSeparator;
  records_ = {{}, {}, {}, Buffer<uint64_t>(1)};
}

}  // namespace nextgram::index
