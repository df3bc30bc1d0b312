#include "nextgram/index/shard_writer.h"

#include "nextgram/base/column.h"
#include "nextgram/index/sort/suffix_sort.h"

namespace nextgram::index {
namespace {

constexpr size_t kSymbolsPerTask = size_t{1} << 20;

// The sort keeps counters for every symbol up to the largest, which may be far more than the text
// has. Such a text is sorted as one of twice as many 16-bit halves.
bool is_sparse(size_t symbols, Symbol largest) { return largest > UINT16_MAX + symbols / 2; }

bool needs_wide_positions(size_t symbols, Symbol largest) {
  return symbols << is_sparse(symbols, largest) > Column::narrow_limit / 2;
}

template <class Position>
Buffer<Position> sort_halves(std::span<uint32_t> items, Job& job) {
  Buffer<uint16_t> halves(2 * items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    halves[2 * i] = items[i] >> 16;
    halves[2 * i + 1] = items[i] & UINT16_MAX;
  }
  Buffer<Position> suffixes(halves.size());
  sort_suffixes<uint16_t, Position>(halves, UINT16_MAX + 1, suffixes, job);
  size_t kept = 0;
  for (const Position position : suffixes) {
    if (position % 2 == 0) suffixes[kept++] = position / 2;
  }
  suffixes.resize(kept);
  return suffixes;
}

template <class Position>
Buffer<Position> sort(ShardText& text, Job& job) {
  Buffer<Position> suffixes;
  text.edit([&]<class Item>(std::span<Item> items) {
    if constexpr (sizeof(Item) == 4) {
      if (is_sparse(text.size(), text.largest())) {
        suffixes = sort_halves<Position>(items, job);
        return;
      }
    }
    suffixes.resize(items.size());
    sort_suffixes<Item, Position>(items, size_t{text.largest()} + 1, suffixes, job);
  });
  return suffixes;
}

// How many separators stand before each run of symbols, and then in all.
Buffer<uint64_t> count_separators(const SymbolText& text) {
  Buffer<uint64_t> counts;
  counts.push_back(0);
  for (size_t begin = 0; begin < text.size(); begin += ShardHeader::kRunSymbols) {
    const size_t end = std::min(begin + ShardHeader::kRunSymbols, text.size());
    counts.push_back(counts.end()[-1] + text.count_separators(begin, end));
  }
  return counts;
}

// Builds the tree of samples in the memory of the suffix array, which is no longer needed and would
// otherwise make this the peak of the build.
template <class Position>
Bytes sample_in_place(Buffer<Position>& suffixes, size_t count, const SymbolText& text, Job& job) {
  constexpr size_t kPerEntry = sizeof(uint64_t) / sizeof(Position);
  for (size_t i = 0; i < count; ++i) suffixes[i] = suffixes[1 + i * SuffixArray::kSampleStep];
  const size_t first = round_up(count, kPerEntry), entry_count = KeyTree::entries_for(count);
  suffixes.reserve(first + entry_count * kPerEntry);
  const std::span entries(reinterpret_cast<uint64_t*>(suffixes.data() + first), entry_count);
  const auto key_at = [&](size_t i) {
    if (i % kSymbolsPerTask == 0) job.check();
    return text.key(suffixes[i]);
  };
  KeyTree::build(count, key_at, entries);
  return bytes_of(entries);
}

template <class Position>
void write(ShardText& symbols, const Records& records, const ByteSink& sink, Job& job) {
  job.stage("sorting suffixes");
  Buffer<Position> suffixes = sort<Position>(symbols, job);

  job.stage("writing the shard");
  const SymbolText text = symbols.seal(job);
  const Buffer<uint64_t> separators = count_separators(text);
  ShardHeader header{.largest_symbol = symbols.largest(),
                     .symbols = text.size(),
                     .documents = separators.end()[-1] - 1,
                     .skipped = records.skipped,
                     .metadata_bytes = records.metadata.size(),
                     .checksum = 0};
  header.checksum = header.expected_checksum();

  ContainerWriter file(kShardKind, [&](Bytes block) {
    sink(block);
    job.check();
  });
  const auto packed = [&](std::string_view name, auto items, unsigned bits) {
    file.begin_section(name);
    pack(items, bits, [&](Bytes bytes) { file.write(bytes); });
  };
  file.section("header", bytes_of(std::span(&header, 1)));
  file.section("text", symbols.bytes());
  packed("positions", std::span<const Position>(suffixes).subspan(1), header.position_bits());
  file.section("samples", sample_in_place(suffixes, header.sample_count(), text, job));
  packed("separators", std::span(separators).first(header.run_count()), header.count_bits());
  packed("skipped", std::span(records.skipped_before), header.skipped_bits());
  packed("metadata.starts", std::span(records.metadata_offsets), header.metadata_bits());
  file.section("metadata", bytes_of(records.metadata));
  file.finish();
}

}  // namespace

ShardText::ShardText(Buffer<Symbol> symbols)
    : size_(symbols.size()), largest_(std::ranges::max(symbols)) {
  const bool is_narrower = width() < sizeof(Symbol);
  if (!is_narrower) words_ = std::move(symbols);
  words_.resize(divide_up(byte_count(), sizeof(Symbol)));
  if (is_narrower) edit([&](auto items) { std::ranges::copy(symbols, items.begin()); });
}

SymbolText ShardText::seal(Job& job) {
  edit([&](auto items) {
    job.for_ranges(items.size(), kSymbolsPerTask, [&](size_t begin, size_t end, unsigned) {
      for (auto& item : items.subspan(begin, end - begin)) item = swap_bytes(item);
    });
  });
  return {bytes().data(), size_, width()};
}

size_t memory_to_write(size_t symbols, Symbol largest) {
  const size_t position_bytes = needs_wide_positions(symbols, largest) ? 8 : 4;
  const double sort_bytes = position_bytes * (1 + kSortOverhead);
  const size_t text_bytes = symbols * SymbolText::width_for(largest);
  if (is_sparse(symbols, largest)) return 2 * (text_bytes + symbols * sort_bytes);
  return text_bytes + symbols * sort_bytes + 2 * position_bytes * largest;
}

void write_shard(ShardText text, const Records& records, const ByteSink& sink, Job& job) {
  needs_wide_positions(text.size(), text.largest()) ? write<uint64_t>(text, records, sink, job)
                                                    : write<uint32_t>(text, records, sink, job);
}

std::shared_ptr<const Shard> make_shard(ShardText text, Job& job) {
  Buffer<std::byte> file;
  write_shard(std::move(text), {}, [&](Bytes bytes) { file.append(bytes); }, job);
  return std::make_shared<Shard>(Image::own(std::move(file)));
}

}  // namespace nextgram::index
