#pragma once

#include "nextgram/model/hashed_trie.h"

namespace nextgram {

// Scores a long window with a hashed trie, for processors with wide vectors.
//
// Most of a look-up is arithmetic on links. Here that runs over every position at once, in loops
// that the compiler vectorises, and only the memory accesses go one by one. That takes half the
// instructions of StoredModel's own passes, but each order waits for the last, so it loses on a
// single sentence. The sums are the same, in the same order.
template <size_t kPositions, class Backoff>
class HashedSweep {
 public:
  float scores[kPositions];
  uint32_t lengths[kPositions];

  template <class Isa>
  void score(Isa isa, const HashedTrie& trie, unsigned order, std::span<const WordId> ids) {
    contexts_[0] = 0;
    backoffs_[0] = 0;
    for (size_t at = 0; at < ids.size(); ++at) {
      const Node node =
          ids[at] == kOpenWithNothing ? Node{} : trie.unigram(ids[at] & ~kLastWordFlag);
      words_[at] = ids[at];
      scores[at] = node.prob;
      lengths[at] = !is_opening(ids[at]);
      contexts_[at + 1] = node.children;
      backoffs_[at + 1] = node.backoff;
    }
    for (unsigned n = 2; n <= order; ++n) {
      const HashedTrie::Level level = trie.level(n);
      locate(level, n, ids.size());
      if (!fetch(isa, level, ids.size())) break;
      decode(level, ids.size());
    }
  }

 private:
  HashedTrie::Probe probe(size_t at) const {
    return {buckets_[at], bases_[at], slots_[at], value_bytes_[at]};
  }

  // Backs off from every context; `decode` overwrites the sum where it finds the n-gram. Only a
  // position whose suffix was found gets slots to search.
  void locate(const HashedTrie::Level level, unsigned n, size_t size) {
    for (size_t at = 0; at < size; ++at) {
      const HashedTrie::Probe probe = level.locate(contexts_[at], &words_[at]);
      scores[at] = Backoff::apply(scores[at], backoffs_[at]);
      buckets_[at] = probe.bucket;
      bases_[at] = probe.base;
      slots_[at] = probe.slots & -uint32_t{lengths[at] == n - 1};
      value_bytes_[at] = probe.value_bytes;
      matches_[at] = 0;
    }
  }

  // Returns whether there was anything to look for.
  template <class Isa>
  bool fetch(Isa isa, const HashedTrie::Level level, size_t size) {
    // The sixth line more often holds what overflowed, or the next order's block.
    constexpr size_t kAhead = 48, kLines = 6;
    size_t count = 0;
    for (size_t at = 0; at < size; ++at) {
      wanted_[count] = at;
      count += slots_[at] != 0;
    }
    for (size_t i = 0; i < std::min(kAhead, count); ++i)
      level.prefetch<kLines>(probe(wanted_[i]), true);
    for (size_t i = 0; i < count; ++i) {
      if (i + kAhead < count) level.prefetch<kLines>(probe(wanted_[i + kAhead]), true);
      const size_t at = wanted_[i];
      const HashedTrie::Slot slot = level.fetch(isa, probe(at), words_[at]);
      matches_[at] = slot.matches;
      floats_[at] = slot.floats;
      fields_[at] = slot.field;
    }
    return count > 0;
  }

  void decode(const HashedTrie::Level level, size_t size) {
    for (size_t at = 0; at < size; ++at) {
      const HashedTrie::Slot slot{floats_[at], fields_[at], matches_[at]};
      const Node node = level.node_of(probe(at), slot);
      const uint32_t found = level.holds(probe(at), slot, words_[at]);
      contexts_[at + 1] = node.children & -Link{found};
      backoffs_[at + 1] = choose(found, node.backoff, 0);
      scores[at] = choose(found, node.prob, scores[at]);
      lengths[at] += found;
    }
  }

  static float choose(uint32_t first, float a, float b) {
    return std::bit_cast<float>((std::bit_cast<uint32_t>(a) & -first) |
                                (std::bit_cast<uint32_t>(b) & (first - 1)));
  }

  // By position. The context is the n-gram of the last order that ends one word earlier.
  WordId words_[kPositions];
  Link contexts_[kPositions + 1];
  float backoffs_[kPositions + 1];
  // The fields of a Probe and of a Slot, apart, as vectors load them.
  uint64_t buckets_[kPositions];
  Link bases_[kPositions];
  uint32_t slots_[kPositions];
  uint32_t value_bytes_[kPositions];
  uint64_t floats_[kPositions] = {};
  uint64_t fields_[kPositions] = {};
  uint32_t matches_[kPositions];
  uint32_t wanted_[kPositions];
};

}  // namespace nextgram
