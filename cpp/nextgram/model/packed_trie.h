// The compact store: exact keys, quantised values, and no bit spent on alignment or empty slots.
// docs/file-format.md gives the layout.
#pragma once

#include "nextgram/model/backoff_model.h"

namespace nextgram {

// The widths of a packed trie's fields, and the scrambling of its words.
//
// Each order is one array of records, with a context's continuations together and sorted by key.
// A key is the word times an odd number, so keys are spread evenly and tell where their record is.
class PackedLayout {
 public:
  static constexpr unsigned kFewestValueBits = 2;
  static constexpr unsigned kMostValueBits = 16;

  // Where children start is not stored. Each record has 4 bits for how many it has, and a frame of
  // 64 records has the sum of all those before it. Counts of kMany or more have their excess summed
  // in a list of their own.
  static constexpr uint64_t kFrameRecords = 64;
  static constexpr uint64_t kMany = 15;
  static constexpr size_t kSumBytes = 6;
  static constexpr size_t kFrameBytes = kFrameRecords / 2 + 2 * kSumBytes;

  // Zero bytes after each array, so that any field can be read with one 8-byte load.
  static constexpr size_t kPadding = 8;

  PackedLayout(size_t vocabulary_size, unsigned value_bits)
      : key_bits(std::bit_width(vocabulary_size - 1)),
        value_bits(value_bits),
        multiplier_(0x9E3779B9 >> (32 - key_bits) | 1),
        inverse_(multiplier_) {
    for (int step = 0; step < 4; ++step) inverse_ *= 2 - multiplier_ * inverse_;  // Newton's method
  }

  uint64_t key_of(WordId word) const { return word * multiplier_ & low_mask(key_bits); }
  WordId word_of(uint64_t key) const { return key * inverse_ & low_mask(key_bits); }

  uint64_t record_bits(bool is_top) const { return key_bits + value_bits * (is_top ? 1 : 2); }

  Link link_to(NodeRange children) const {
    return (children.begin << (key_bits + 1) | children.size()) & -Link{!children.empty()};
  }
  NodeRange children_of(Link link) const {
    const NodeIndex begin = link >> (key_bits + 1);
    return {begin, begin + (link & low_mask(key_bits + 1))};
  }
  uint64_t most_ngrams_per_order() const { return low_mask(std::min(63 - key_bits, 48u)); }

  unsigned key_bits;
  unsigned value_bits;

 private:
  uint32_t multiplier_;
  uint32_t inverse_;
};

// A view over the arrays of a packed trie. Every index is clamped, so damage gives wrong scores and
// never a wild read.
class PackedTrie {
 public:
  static constexpr std::string_view kName = "packed-trie";

  // One order above the first. The top order has no frames and no excess.
  struct Arrays {
    uint64_t size;
    Bytes centres;  // of the probabilities, then of the back-offs
    Bytes records;
    Bytes frames;
    Bytes excess;
  };

  struct Probe {
    NodeIndex first;
    uint32_t size;
    uint32_t guess;  // counted from `first`
  };
  class Level;

  // `orders` starts with the 2-grams. Throws FormatError unless every array has its due size.
  PackedTrie(std::span<const Node> unigrams, std::vector<Arrays> orders, unsigned value_bits);

  void prefetch_unigram(WordId word) const { nextgram::prefetch(&unigrams_[word]); }
  Node unigram(WordId word) const { return unigrams_[word]; }
  Level level(unsigned n) const;

 private:
  std::span<const Node> unigrams_;
  std::vector<Arrays> orders_;
  PackedLayout layout_;
};

class PackedTrie::Level {
 public:
  Level(const PackedTrie& trie, unsigned n)
      : layout_(trie.layout_),
        arrays_(trie.orders_[n - 2]),
        vocabulary_size_(trie.unigrams_.size()),
        record_bits_(layout_.record_bits(is_top())) {}

  Probe locate(Link context, const WordId* last) const {
    const NodeRange range = clamped(context);
    return {range.begin, static_cast<uint32_t>(range.size()),
            static_cast<uint32_t>(layout_.key_of(*last) * range.size() >> layout_.key_bits)};
  }

  void prefetch(const Probe& probe, bool wanted) const {
    const NodeIndex index = (probe.first + probe.guess) & -NodeIndex{wanted};
    const size_t middle = index * record_bits_ / 8;
    const std::byte* const first =
        arrays_.records.data() + middle - std::min(middle, kCacheLine * 3 / 2);
    for (size_t line = 0; line < 4; ++line) nextgram::prefetch(first + line * kCacheLine);
    if (is_top()) return;
    nextgram::prefetch(frame_of(index));
    nextgram::prefetch(frame_of(index) + PackedLayout::kFrameBytes - 1);
  }

  // Interpolation search: two corrections land within a step or two of the key.
  template <class Isa>
  bool find(Isa, const Probe& probe, WordId word, Node& node) const {
    const auto key = static_cast<int64_t>(layout_.key_of(word));
    const int64_t last = std::max<int64_t>(probe.size, 1) - 1;
    int64_t at = probe.guess;
    const auto distance = [&] { return key - static_cast<int64_t>(key_at(probe.first + at)); };
    const int64_t half = int64_t{1} << (layout_.key_bits - 1);
    for (int step = 0; step < 2; ++step) {
      at =
          std::clamp<int64_t>(at + ((distance() * probe.size + half) >> layout_.key_bits), 0, last);
    }
    while (at < last && distance() > 0) ++at;
    while (at > 0 && distance() < 0) --at;
    node = read(probe.first + at);
    return (distance() == 0) & (probe.size > 0);
  }

  void list(Link link, Buffer<Continuation>& continuations) const {
    const NodeRange range = clamped(link);
    for (NodeIndex index = range.begin; index < range.end; ++index) {
      const WordId word = layout_.word_of(key_at(index));
      if (word < vocabulary_size_) continuations.push_back({word, read(index)});
    }
  }

 private:
  static constexpr size_t kSumBytes = PackedLayout::kSumBytes;

  bool is_top() const { return arrays_.frames.empty(); }

  NodeRange clamped(Link link) const {
    const NodeRange range = layout_.children_of(link);
    return {std::min(range.begin, arrays_.size), std::min(range.end, arrays_.size)};
  }

  uint64_t bits_at(uint64_t offset) const {
    return load<uint64_t>(arrays_.records.data() + offset / 8) >> offset % 8;
  }
  uint64_t key_at(NodeIndex index) const {
    return bits_at(index * record_bits_) & low_mask(layout_.key_bits);
  }
  float centre(uint64_t code) const { return load<float>(&arrays_.centres[code * sizeof(float)]); }
  const std::byte* frame_of(NodeIndex index) const {
    return arrays_.frames.data() + index / PackedLayout::kFrameRecords * PackedLayout::kFrameBytes;
  }
  static uint64_t sum_at(const std::byte* sum) {
    return load<uint64_t>(sum) & byte_mask(kSumBytes);
  }

  // `index` may be one past the last record.
  Node read(NodeIndex index) const {
    const unsigned bits = layout_.value_bits;
    const uint64_t codes = bits_at(index * record_bits_ + layout_.key_bits);
    const float prob = centre(codes & low_mask(bits));
    if (is_top()) return {prob, 0, 0};
    return {prob, centre(uint64_t{1} << bits | (codes >> bits & low_mask(bits))),
            layout_.link_to(children_at(index))};
  }

  NodeRange children_at(NodeIndex index) const {
    constexpr uint64_t kLowNibbles = 0x0F0F0F0F0F0F0F0F;
    const std::byte* const frame = frame_of(index);
    const uint64_t place = index % PackedLayout::kFrameRecords;
    uint64_t byte_sums = 0;
    uint64_t many_flags = 0;
    for (uint64_t word = 0; word < 4; ++word) {
      const uint64_t earlier =
          -uint64_t{word < place / 16} | (low_mask(place % 16 * 4) & -uint64_t{word == place / 16});
      const uint64_t nibbles = load<uint64_t>(frame + 8 * word) & earlier;
      byte_sums += (nibbles & kLowNibbles) + (nibbles >> 4 & kLowNibbles);
      const uint64_t pairs = nibbles & nibbles >> 2;
      many_flags |= (pairs & pairs >> 1 & 0x1111111111111111) << word;
    }
    const uint64_t short_sums = (byte_sums + (byte_sums >> 8)) & 0x00FF00FF00FF00FF;
    const uint64_t counted = sum_at(frame + 32) + (short_sums * 0x0001000100010001 >> 48);
    const uint64_t own = load<uint8_t>(frame + place / 2) >> place % 2 * 4 & 15;
    const uint64_t many_before = sum_at(frame + 32 + kSumBytes) + std::popcount(many_flags);
    const std::byte* const excess =
        arrays_.excess.data() +
        std::min<size_t>(many_before * kSumBytes,
                         arrays_.excess.size() - 2 * kSumBytes - PackedLayout::kPadding);
    return {counted + sum_at(excess),
            counted + own + sum_at(excess + (own == PackedLayout::kMany) * kSumBytes)};
  }

  PackedLayout layout_;
  Arrays arrays_;
  size_t vocabulary_size_;
  uint64_t record_bits_;
};

inline PackedTrie::Level PackedTrie::level(unsigned n) const { return {*this, n}; }

// The arrays of one order, as PackedTrie::Arrays views them.
struct PackedOrder {
  Buffer<float> centres;
  Buffer<std::byte> records;
  Buffer<std::byte> frames;
  Buffer<std::byte> excess;
};

// Passes each order from 2 up to `receive`, and returns the unigrams, which stay exact.
Buffer<Node> build_packed_trie(const BackoffTable& table, unsigned value_bits,
                               const std::function<void(unsigned, const PackedOrder&)>& receive,
                               Job& job);

}  // namespace nextgram
