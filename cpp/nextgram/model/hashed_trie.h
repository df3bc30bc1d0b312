// The default store: lossless, with exact keys, and one burst of adjacent cache lines per look-up.
// docs/file-format.md gives the layout.
#pragma once

#include <array>

#include "nextgram/model/backoff_model.h"

namespace nextgram {

// The layout of one block, which holds the continuations of one context.
//
// A block is a row of buckets with 16 slots each; the last may have fewer. A bucket has its slots'
// 16-bit tags first, the low bits of their words, then their values. A word is in its home bucket
// or the next one, so a small block is simply a packed array.
class BlockShape {
 public:
  static constexpr unsigned kBits = 13;
  static constexpr unsigned kSizeCodeBits = 9;
  static constexpr uint64_t kBucketSlots = 16;
  static constexpr uint64_t kTagBytes = 2;
  static constexpr unsigned kTagBits = 16;

  // Reads the low bits of a link.
  explicit BlockShape(Link link) : bits_(link & low_mask(kBits)) {}
  BlockShape(unsigned size_code, unsigned link_bytes)
      : bits_(size_code | link_bytes << kSizeCodeBits) {}

  uint64_t bits() const { return bits_; }
  uint64_t link_bytes() const { return bits_ >> kSizeCodeBits; }

  uint64_t slots() const { return kSlots[bits_ & low_mask(kSizeCodeBits)]; }

  // The first slot of the word's home bucket. The last 16 slots only take overflow.
  uint64_t home(WordId word) const {
    const uint64_t hash = static_cast<uint32_t>(word * 0x9E3779B1);
    return hash * (std::max(slots(), kBucketSlots) - kBucketSlots) >> 32 & ~(kBucketSlots - 1);
  }

 private:
  // Size codes are tiny floating-point numbers: exact up to 32, then within a sixteenth.
  static constexpr auto kSlots = [] {
    std::array<uint32_t, 1 << kSizeCodeBits> slots{};
    for (uint32_t code = 0; code < 16 * 29; ++code) {
      slots[code] = code < 16 ? code : (16 + code % 16) << (code / 16 - 1);
    }
    return slots;
  }();

  uint64_t bits_;
};

// A view over the arrays of a hashed trie. Every address is clamped, so damage gives wrong scores
// and never a wild read.
class HashedTrie {
 public:
  static constexpr std::string_view kName = "hashed-trie";

  // Zero bytes after the last block, more than any look-up reads past its clamped address.
  static constexpr size_t kPadding = 1024;

  struct Probe {
    const std::byte* bucket;
    Link base;             // the block's end, from which its links count
    uint32_t slots;        // in this bucket and the next
    uint32_t value_bytes;  // of each slot
  };
  class Level;

  // How many bits of an id do not fit in a tag. Empty slots hold the id `vocabulary_size`.
  static unsigned high_bits(size_t vocabulary_size) {
    return std::bit_width(vocabulary_size >> BlockShape::kTagBits);
  }
  static uint64_t float_bytes(unsigned n, unsigned order) { return n == order ? 4 : 8; }

  // Requires blocks.size() >= kPadding.
  HashedTrie(std::span<const Node> unigrams, Bytes blocks, unsigned order)
      : unigrams_(unigrams),
        blocks_(blocks.data()),
        last_offset_(blocks.size() - kPadding),
        order_(order),
        high_bits_(high_bits(unigrams.size())) {}

  void prefetch_unigram(WordId word) const { nextgram::prefetch(&unigrams_[word]); }
  Node unigram(WordId word) const { return unigrams_[word]; }

  Level level(unsigned n) const;

 private:
  std::span<const Node> unigrams_;
  const std::byte* blocks_;
  uint64_t last_offset_;
  unsigned order_;
  unsigned high_bits_;
};

// The blocks of one order.
class HashedTrie::Level {
 public:
  Level(const HashedTrie& trie, unsigned n)
      : trie_(trie), float_bytes_(float_bytes(n, trie.order_)) {}

  Probe locate(Link context, const WordId* last) const {
    return bucket_at(context, BlockShape(context).home(*last));
  }

  // Lines that follow a miss in the same page come almost free. In a small block, the later ones
  // hold its descendants. An unwanted probe fetches lines that are already cached.
  void prefetch(const Probe& probe, bool wanted) const {
    const std::byte* const first =
        trie_.blocks_ + ((probe.bucket - trie_.blocks_) & -size_t{wanted});
    for (size_t line = 0; line < kLinesPerLookup; ++line)
      nextgram::prefetch(first + line * kCacheLine);
  }

  template <class Isa>
  bool find(Isa isa, const Probe& probe, WordId word, Node& node) const {
    const auto tag = static_cast<uint16_t>(word);
    const std::byte* const next = probe.bucket + kBucketSlots * (kTagBytes + probe.value_bytes);
    uint32_t matches = isa.shorts_equal(probe.bucket, tag) | isa.shorts_equal(next, tag) << 16;
    matches &= low_mask(probe.slots);
    // Without a match this reads slot 0, which is cheaper than a branch.
    while (true) {
      const uint64_t high = read(probe, std::countr_zero(matches) % 32, node);
      if ((high ^ word >> BlockShape::kTagBits) * matches == 0) [[likely]] {
        return matches != 0;
      }
      matches &= matches - 1;
    }
  }

  void list(Link link, Buffer<Continuation>& continuations) const {
    const uint64_t slots = std::min<uint64_t>(BlockShape(link).slots(), trie_.last_offset_);
    const bool has_backoffs = float_bytes_ > sizeof(float);
    for (uint64_t first = 0; first < slots; first += kBucketSlots) {
      const Probe probe = bucket_at(link, first);
      const uint64_t size = std::min<uint64_t>(probe.slots, kBucketSlots);
      Continuation* out = continuations.extend(size);
      for (uint64_t slot = 0; slot < size; ++slot) {
        out->word = load<uint16_t>(probe.bucket + slot * kTagBytes) | read(probe, slot, out->node)
                                                                          << BlockShape::kTagBits;
        if (!has_backoffs) out->node.backoff = 0;
        out += out->word < trie_.unigrams_.size();
      }
      continuations.resize(out - continuations.data());
    }
  }

 private:
  static constexpr uint64_t kBucketSlots = BlockShape::kBucketSlots;
  static constexpr uint64_t kTagBytes = BlockShape::kTagBytes;
  static constexpr size_t kLinesPerLookup = 5;
  static constexpr auto kLinkMasks = [] {
    std::array<uint64_t, 16> masks{};
    for (size_t bytes = 0; bytes < masks.size(); ++bytes) masks[bytes] = byte_mask(bytes);
    return masks;
  }();

  Probe bucket_at(Link link, uint64_t first_slot) const {
    const BlockShape shape(link);
    const uint64_t value_bytes = float_bytes_ + shape.link_bytes();
    const uint64_t block = link >> BlockShape::kBits;
    return {trie_.blocks_ +
                std::min(block + first_slot * (kTagBytes + value_bytes), trie_.last_offset_),
            (block + shape.slots() * (kTagBytes + value_bytes)) << BlockShape::kBits,
            static_cast<uint32_t>(std::min(shape.slots() - first_slot, 2 * kBucketSlots)),
            static_cast<uint32_t>(value_bytes)};
  }

  // Reads one of the probe's 32 slots, and returns the high bits of its word.
  WordId read(const Probe& probe, uint64_t slot, Node& node) const {
    const uint64_t tags_before = std::min<uint64_t>(probe.slots, (slot | (kBucketSlots - 1)) + 1);
    const std::byte* const values =
        probe.bucket + tags_before * kTagBytes + slot * probe.value_bytes;
    const uint64_t packed =
        load<uint64_t>(values + float_bytes_) & kLinkMasks[probe.value_bytes - float_bytes_];
    const Link relative = packed >> trie_.high_bits_;
    node = {load<float>(values), load<float>(values + 4),
            (probe.base + relative) & -Link{relative != 0}};
    return static_cast<WordId>(packed & low_mask(trie_.high_bits_));
  }

  HashedTrie trie_;
  uint64_t float_bytes_;
};

inline HashedTrie::Level HashedTrie::level(unsigned n) const { return {*this, n}; }

// Sends the blocks and their padding to `sink`, a range of first words at a time, and returns the
// unigrams. The bytes do not depend on how the ranges are cut.
Buffer<Node> build_hashed_trie(const BackoffTable& table, const ByteSink& sink, Job& job);

}  // namespace nextgram
