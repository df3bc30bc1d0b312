#pragma once

#include "nextgram/base/simd.h"
#include "nextgram/model/backoff_model.h"

namespace nextgram {

// Back-off scoring, written once for every store. A store is a small, copyable view with:
//
//   void prefetch_unigram(WordId)
//   Node unigram(WordId)
//   Probe locate(Link context, unsigned n, const WordId* last)
//       Where the n-gram that ends at `last` would be. It reads no n-gram, and takes a zero link.
//   void prefetch(const Probe&)
//   bool find(Isa, const Probe&, unsigned n, WordId word, Node&)
//       Leaves anything in the node if the n-gram is absent.
//   void list(Link, unsigned n, Buffer<Continuation>&)
//
// A word's score is the probability of the longest stored n-gram that ends with it, plus the
// back-offs of the longer contexts, added shortest first.
template <class Store>
class StoredModel final : public BackoffModel {
 public:
  // `vocabulary` keeps the store's memory alive.
  StoredModel(Store store, Vocabulary vocabulary, ByOrder<uint64_t> sizes)
      : store_(store), vocabulary_(std::move(vocabulary)), sizes_(std::move(sizes)) {}

  const Vocabulary& vocabulary() const override { return vocabulary_; }
  const ByOrder<uint64_t>& sizes() const override { return sizes_; }
  Node unigram(WordId word) const override { return store_.unigram(word); }
  void list(Link link, unsigned n, Buffer<Continuation>& continuations) const override {
    store_.list(link, n, continuations);
  }

  void score(std::span<const WordId> ids, float* log10_probs, uint32_t* lengths) const override {
    simd::vectorised([&](auto isa) {
      Window window;
      prefetch_unigrams(ids, 0);
      for (size_t begin = 0; begin < ids.size(); begin += kBlock) {
        // A block that starts inside a sequence scores its context again.
        size_t context = 0;
        while (context + 1 < sizes_.order() && !is_opening(ids[begin - context])) ++context;
        const size_t size = std::min(kBlock, ids.size() - begin);
        prefetch_unigrams(ids, begin + size);
        score_window(isa, ids.subspan(begin - context, context + size), window);
        std::copy_n(window.scores + context, size, log10_probs + begin);
        std::copy_n(window.lengths + context, size, lengths + begin);
      }
    });
  }

  Step advance(std::span<const StateEntry> state, WordId word, StateEntry* next) const override {
    return simd::vectorised([&](auto isa) {
      // The state holds every order's context, so all the cache misses overlap.
      WordId words[kMaxOrder];
      WordId* const last = words + kMaxOrder - 1;
      *last = word;
      Probe probes[kMaxOrder];
      for (unsigned k = 0; k < state.size(); ++k) {
        *(last - k - 1) = state[k].first_word;
        probes[k] = store_.locate(state[k].children, k + 2, last);
        store_.prefetch(probes[k]);
      }
      Step step{};
      Node node = store_.unigram(word);
      unsigned n = 0;
      do {
        step.log10_prob = node.prob;
        if (++n == sizes_.order()) break;
        next[n - 1] = {node.children, node.backoff, *(last - n + 1)};
        if (node.children != 0 || node.backoff != 0) step.state_size = n;
      } while (n <= state.size() && store_.find(isa, probes[n - 1], n + 1, word, node));
      step.ngram_length = n;
      for (unsigned k = n - 1; k < state.size(); ++k) step.log10_prob += state[k].backoff;
      return step;
    });
  }

 private:
  using Probe = typename Store::Probe;

  // Enough look-ups in flight to hide a cache miss, and few enough to stay in the first cache.
  static constexpr size_t kBlock = 256;
  static constexpr size_t kWindow = kBlock + kMaxOrder + 1;

  struct Window {
    float scores[kWindow];
    uint32_t lengths[kWindow];
    // The look-ups of the next order, already prefetched.
    Probe probes[kWindow];
    uint32_t positions[kWindow];
  };

  // An opening with nothing stands in as <unk>; its node is then ignored.
  static WordId word_at(WordId id) {
    return id == kOpenWithNothing ? kUnknown : id & ~kLastWordFlag;
  }

  static float kept_if(bool keep, float value) {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & -uint32_t{keep});
  }

  void prefetch_unigrams(std::span<const WordId> ids, size_t begin) const {
    for (size_t i = begin; i < std::min(begin + kBlock, ids.size()); ++i) {
      store_.prefetch_unigram(word_at(ids[i]));
    }
  }

  // Works order by order. An n-gram can be stored only if its prefix and suffix are, which are
  // neighbours in the pass before; that pass queues and prefetches it. Whether a look-up hits is
  // unpredictable, so nothing here branches on it.
  template <class Isa>
  void score_window(Isa isa, std::span<const WordId> ids, Window& window) const {
    const Store store = store_;
    const unsigned order = sizes_.order();
    size_t queued = 0;
    const auto queue = [&](Link context, unsigned n, uint32_t position) {
      const Probe probe = store.locate(context, n, &ids[position]);
      store.prefetch(probe);
      window.probes[queued] = probe;
      window.positions[queued] = position;
      queued += context != 0;
    };

    Node before{};
    for (uint32_t position = 0; position < ids.size(); ++position) {
      const WordId id = ids[position];
      const Node node = store.unigram(word_at(id));
      window.scores[position] = node.prob + before.backoff;
      window.lengths[position] = 1;
      queue(before.children & -Link{!is_opening(id)}, 2, position);
      const bool is_context = (id != kOpenWithNothing) & (order > 1);
      before = {0, kept_if(is_context, node.backoff), node.children & -Link{is_context}};
    }
    window.scores[ids.size()] = 0;

    for (unsigned n = 2; n <= order && queued > 0; ++n) {
      const size_t count = std::exchange(queued, 0);
      before = {};
      uint32_t after_before = 0;  // the position for which `before` is the context
      for (size_t i = 0; i < count; ++i) {
        const uint32_t position = window.positions[i];
        Node node;
        const bool found = store.find(isa, window.probes[i], n, ids[position], node);
        window.scores[position] =
            std::bit_cast<float>(std::bit_cast<uint32_t>(kept_if(found, node.prob)) |
                                 std::bit_cast<uint32_t>(kept_if(!found, window.scores[position])));
        window.lengths[position] = n - 1 + found;
        if (n == order) continue;
        // The next order overwrites this sum if it finds the n-gram.
        window.scores[after_before] += before.backoff;
        const bool extends = found & (after_before == position);
        queue(before.children & -Link{extends}, n + 1, position);
        before = {0, kept_if(found, node.backoff), node.children & -Link{found}};
        after_before = position + 1;
      }
      window.scores[after_before] += before.backoff;
    }
  }

  Store store_;
  Vocabulary vocabulary_;
  ByOrder<uint64_t> sizes_;
};

}  // namespace nextgram
