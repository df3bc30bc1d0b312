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

  uint32_t bits() const { return bits_; }
  uint32_t link_bytes() const { return bits_ >> kSizeCodeBits; }

  // Size codes are tiny floating-point numbers: exact up to 32, then within a sixteenth.
  uint32_t slots() const {
    const uint32_t code = bits_ & low_mask(kSizeCodeBits);
    const uint32_t exponent = (code >> 4) - (code >= 16);
    return (code - (exponent << 4)) << exponent;
  }

  // The first slot of the word's home bucket. The last 16 slots only take overflow.
  uint32_t home(WordId word) const {
    const uint64_t hash = static_cast<uint32_t>(word * 0x9E3779B1);
    const uint32_t homes = std::max<uint32_t>(slots(), kBucketSlots) - kBucketSlots;
    return static_cast<uint32_t>(hash * homes >> 32) & ~uint32_t{kBucketSlots - 1};
  }

 private:
  uint32_t bits_;
};

template <size_t kPositions, class Backoff>
class HashedSweep;

// A view over the arrays of a hashed trie. Every address is clamped, so damage gives wrong scores
// and never a wild read.
class HashedTrie {
 public:
  static constexpr std::string_view kName = "hashed-trie";

  // Zero bytes after the last block, more than any look-up reads past its clamped address.
  static constexpr size_t kPadding = 1024;

  struct Probe {
    uint64_t bucket;       // an offset into the blocks
    Link base;             // the block's end, from which its links count
    uint32_t slots;        // in this bucket and the next
    uint32_t value_bytes;  // of each slot
  };
  // A slot's values as they are stored.
  struct Slot {
    uint64_t floats;
    uint64_t field;    // with the bytes that follow it
    uint32_t matches;  // zero if no tag matched, and the rest is then meaningless
  };
  class Level;
  template <size_t kPositions, class Backoff>
  using Sweep = HashedSweep<kPositions, Backoff>;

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

  // Lines that follow a miss in the same page come almost free. Five hold the home bucket and the
  // next one's tags. Seven also hold what overflowed, or a small block's descendants, which pays
  // when few look-ups are in flight. An unwanted probe fetches lines that are already cached.
  template <size_t kLines = 7>
  void prefetch(const Probe& probe, bool wanted) const {
    const std::byte* const first = trie_.blocks_ + (probe.bucket & -uint64_t{wanted});
    for (size_t line = 0; line < kLines; ++line) nextgram::prefetch(first + line * kCacheLine);
  }

  template <class Isa>
  bool find(Isa isa, const Probe& probe, WordId word, Node& node) const {
    const Slot slot = fetch(isa, probe, word);
    node = node_of(probe, slot);
    return holds(probe, slot, word);
  }

  // The only slot that can hold the word. Without a match this reads slot 0, which is cheaper than
  // a branch.
  template <class Isa>
  Slot fetch(Isa isa, const Probe& probe, WordId word) const {
    const auto tag = static_cast<uint16_t>(word);
    const std::byte* const bucket = trie_.blocks_ + probe.bucket;
    const std::byte* const next = bucket + kBucketSlots * (kTagBytes + probe.value_bytes);
    uint32_t matches = isa.shorts_equal(bucket, tag) | isa.shorts_equal(next, tag) << 16;
    matches &= low_mask(probe.slots);
    while ((matches & (matches - 1)) != 0 && !holds(probe, first_of(probe, matches), word))
        [[unlikely]] {
      matches &= matches - 1;
    }
    return first_of(probe, matches);
  }

  // 1 or 0, as an integer because GCC does not vectorise a mix of bools and wider types.
  uint32_t holds(const Probe& probe, const Slot& slot, WordId word) const {
    return uint32_t{slot.matches != 0} &
           uint32_t{high_bits_of(probe, slot) == word >> BlockShape::kTagBits};
  }

  // The top order's back-off is meaningless.
  Node node_of(const Probe& probe, const Slot& slot) const {
    const Link relative = field_of(probe, slot) >> trie_.high_bits_;
    return {std::bit_cast<float>(static_cast<uint32_t>(slot.floats)),
            std::bit_cast<float>(static_cast<uint32_t>(slot.floats >> 32)),
            (probe.base + relative) & -Link{relative != 0}};
  }

  void list(Link link, Buffer<Continuation>& continuations) const {
    const uint64_t slots = std::min<uint64_t>(BlockShape(link).slots(), trie_.last_offset_);
    const bool has_backoffs = float_bytes_ > sizeof(float);
    for (uint64_t first = 0; first < slots; first += kBucketSlots) {
      const Probe probe = bucket_at(link, first);
      const uint64_t size = std::min<uint64_t>(probe.slots, kBucketSlots);
      Continuation* out = continuations.extend(size);
      for (uint64_t index = 0; index < size; ++index) {
        const Slot slot = slot_at(probe, index);
        const auto tag = load<uint16_t>(trie_.blocks_ + probe.bucket + index * kTagBytes);
        *out = {high_bits_of(probe, slot) << BlockShape::kTagBits | tag, node_of(probe, slot)};
        if (!has_backoffs) out->node.backoff = 0;
        out += out->word < trie_.unigrams_.size();
      }
      continuations.resize(out - continuations.data());
    }
  }

 private:
  static constexpr uint32_t kBucketSlots = BlockShape::kBucketSlots;
  static constexpr uint32_t kTagBytes = BlockShape::kTagBytes;

  Probe bucket_at(Link link, uint32_t first_slot) const {
    const BlockShape shape(link);
    const uint32_t value_bytes = float_bytes_ + shape.link_bytes();
    const uint64_t slot_bytes = kTagBytes + value_bytes;
    const uint64_t block = link >> BlockShape::kBits;
    const uint64_t bucket = block + first_slot * slot_bytes;
    const uint32_t slots = shape.slots() - first_slot;
    return {bucket < trie_.last_offset_ ? bucket : trie_.last_offset_,
            (block + shape.slots() * slot_bytes) << BlockShape::kBits,
            slots < 2 * kBucketSlots ? slots : 2 * kBucketSlots, value_bytes};
  }

  // One of the probe's 32 slots.
  Slot slot_at(const Probe& probe, uint64_t index, uint32_t matches = 1) const {
    const uint64_t tags_before = std::min<uint64_t>(probe.slots, (index | (kBucketSlots - 1)) + 1);
    const std::byte* const values =
        trie_.blocks_ + probe.bucket + tags_before * kTagBytes + index * probe.value_bytes;
    return {load<uint64_t>(values), load<uint64_t>(values + float_bytes_), matches};
  }
  Slot first_of(const Probe& probe, uint32_t matches) const {
    return slot_at(probe, std::countr_zero(matches) % 32, matches);
  }

  // Shifts twice, because a field may take all 64 bits.
  uint64_t field_of(const Probe& probe, const Slot& slot) const {
    const uint64_t half = 4 * uint64_t{probe.value_bytes - float_bytes_};
    return slot.field ^ (slot.field >> half >> half << half << half);
  }
  WordId high_bits_of(const Probe& probe, const Slot& slot) const {
    return static_cast<WordId>(field_of(probe, slot) & low_mask(trie_.high_bits_));
  }

  HashedTrie trie_;
  uint32_t float_bytes_;
};

inline HashedTrie::Level HashedTrie::level(unsigned n) const { return {*this, n}; }

}  // namespace nextgram
