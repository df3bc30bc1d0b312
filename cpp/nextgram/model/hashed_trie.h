// The default store: lossless, with exact keys, and one burst of adjacent cache lines per look-up.
// docs/file-format.md gives the layout.
#pragma once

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

  // Size codes are tiny floating-point numbers: exact up to 32, then within a sixteenth.
  uint64_t slots() const {
    const uint64_t code = bits_ & low_mask(kSizeCodeBits);
    const uint64_t exponent = std::max<uint64_t>(code >> 4, 1) - 1;
    return (code - (exponent << 4)) << exponent;
  }

  // The first slot of the word's home bucket. The last 16 slots only take overflow.
  uint64_t home(WordId word) const {
    const uint64_t hash = static_cast<uint32_t>(word * 0x9E3779B1);
    return hash * (std::max(slots(), kBucketSlots) - kBucketSlots) >> 32 & ~(kBucketSlots - 1);
  }

 private:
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
    uint64_t block_end;  // as an offset; links in the block count from it
    uint32_t slots;      // in the home bucket and the next
    uint32_t link_bytes;
  };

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

  Probe locate(Link context, unsigned n, const WordId* last) const {
    return bucket_at(context, n, BlockShape(context).home(*last));
  }

  // Lines that follow a miss in the same page come almost free. In a small block, the later ones
  // hold its descendants.
  void prefetch(const Probe& probe) const {
    for (size_t line = 0; line < 5; ++line) nextgram::prefetch(probe.bucket + line * kCacheLine);
  }

  template <class Isa>
  bool find(Isa isa, const Probe& probe, unsigned n, WordId word, Node& node) const {
    const auto tag = static_cast<uint16_t>(word);
    const std::byte* const next = bucket_of(probe, n, probe.slots > kBucketSlots);
    uint64_t matches = isa.shorts_equal(probe.bucket, tag) | isa.shorts_equal(next, tag) << 16;
    matches &= low_mask(probe.slots);
    while (true) {
      // Without a match this reads slot 0, which is cheaper than a branch.
      const uint64_t slot = std::countr_zero(matches | uint64_t{1} << 32) % 32;
      const WordId high = read(probe, n, slot, node);
      const bool matched = matches != 0;
      if (((high ^ word >> BlockShape::kTagBits) & -WordId{matched}) == 0) [[likely]]
        return matched;
      matches &= matches - 1;
    }
  }

  void list(Link link, unsigned n, Buffer<Continuation>& continuations) const {
    const uint64_t slots = std::min<uint64_t>(BlockShape(link).slots(), last_offset_);
    for (uint64_t first = 0; first < slots; first += kBucketSlots) {
      const Probe probe = bucket_at(link, n, first);
      const uint64_t size = std::min<uint64_t>(probe.slots, kBucketSlots);
      Continuation* out = continuations.extend(size);
      for (uint64_t slot = 0; slot < size; ++slot) {
        out->word = load<uint16_t>(probe.bucket + slot * kTagBytes) |
                    read(probe, n, slot, out->node) << BlockShape::kTagBits;
        if (n == order_) out->node.backoff = 0;
        out += out->word < unigrams_.size();
      }
      continuations.resize(out - continuations.data());
    }
  }

 private:
  static constexpr uint64_t kBucketSlots = BlockShape::kBucketSlots;
  static constexpr uint64_t kTagBytes = BlockShape::kTagBytes;

  Probe bucket_at(Link link, unsigned n, uint64_t first_slot) const {
    const BlockShape shape(link);
    const uint64_t slot_bytes = kTagBytes + float_bytes(n, order_) + shape.link_bytes();
    const uint64_t block = link >> BlockShape::kBits;
    return {blocks_ + std::min(block + first_slot * slot_bytes, last_offset_),
            block + shape.slots() * slot_bytes,
            static_cast<uint32_t>(std::min(shape.slots() - first_slot, 2 * kBucketSlots)),
            static_cast<uint32_t>(shape.link_bytes())};
  }

  // `which` is 0 for the probe's bucket and 1 for the next.
  const std::byte* bucket_of(const Probe& probe, unsigned n, uint64_t which) const {
    return probe.bucket +
           which * kBucketSlots * (kTagBytes + float_bytes(n, order_) + probe.link_bytes);
  }

  // Reads one of the probe's 32 slots, and returns the high bits of its word.
  WordId read(const Probe& probe, unsigned n, uint64_t slot, Node& node) const {
    const uint64_t which = slot / kBucketSlots;
    const uint64_t tags = std::min(probe.slots - which * kBucketSlots, kBucketSlots);
    const uint64_t floats = float_bytes(n, order_);
    const std::byte* const values = bucket_of(probe, n, which) + tags * kTagBytes +
                                    slot % kBucketSlots * (floats + probe.link_bytes);
    const uint64_t packed = load<uint64_t>(values + floats) & byte_mask(probe.link_bytes);
    const Link relative = packed >> high_bits_;
    node = {load<float>(values), load<float>(values + 4),
            (relative + (probe.block_end << BlockShape::kBits)) & -Link{relative != 0}};
    return static_cast<WordId>(packed & low_mask(high_bits_));
  }

  std::span<const Node> unigrams_;
  const std::byte* blocks_;
  uint64_t last_offset_;
  unsigned order_;
  unsigned high_bits_;
};

// Sends the blocks and their padding to `sink`, a range of first words at a time, and returns the
// unigrams. The bytes do not depend on how the ranges are cut.
Buffer<Node> build_hashed_trie(const BackoffTable& table, const ByteSink& sink, Job& job);

}  // namespace nextgram
