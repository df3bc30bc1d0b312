#pragma once

#include "nextgram/base/os_read_ahead.h"
#include "nextgram/base/simd.h"
#include "nextgram/model/backoff_model.h"

namespace nextgram {

// Back-off scoring, written once for every store. A store is a view with:
//
//   void prefetch_unigram(WordId)
//   Node unigram(WordId)
//   Level level(unsigned n)
//
// and a level, for the n-grams of one order above 1, has:
//
//   Probe locate(Link context, const WordId* last)
//       Where the n-gram that ends at `last` would be. It reads no n-gram, and takes any link.
//   void prefetch(const Probe&, bool wanted)
//   bool find(Isa, const Probe&, WordId word, Node&)
//       Leaves anything in the node if the n-gram is absent.
//   void list(Link, Buffer<Continuation>&)
//
// A store with kExtendsLeft, as KenLM's are, reaches an n-gram from its suffix. Its nodes are
// Entries, which also say whether they are one. `locate` takes the suffix's entry in place of
// `last`, levels do not `list`, and the store has:
//
//   void prefetch_step(span<const StateEntry>, WordId)
//
// A level whose searches take several cache misses has kRefinements and `refine(Probe&)`.
//
// A store may also have a Sweep, which scores long inputs with wide vectors.
//
// A word's score is the probability of the longest stored n-gram that ends with it, plus the
// back-offs of the longer contexts, added shortest first. `Backoff` does the adding.
template <class Store, class Backoff = AddBackoff>
class StoredModel final : public BackoffModel {
 public:
  // `owner` keeps the store's memory alive.
  StoredModel(Store store, Vocabulary vocabulary, ByOrder<uint64_t> sizes,
              std::shared_ptr<const void> owner)
      : owner_(std::move(owner)),
        store_(std::move(store)),
        vocabulary_(std::move(vocabulary)),
        sizes_(std::move(sizes)) {}

  const Store& store() const { return store_; }
  const Vocabulary& vocabulary() const override { return vocabulary_; }
  const ByOrder<uint64_t>& sizes() const override { return sizes_; }
  Node unigram(WordId word) const override { return store_.unigram(word); }
  Listing listing() const override {
    if constexpr (kExtendsLeft) return Store::kListing;
    return Listing::kByContext;
  }
  void list(Link link, unsigned n, Buffer<Continuation>& continuations) const override {
    os::note_look_ups(1);
    if constexpr (!kExtendsLeft) store_.level(n).list(link, continuations);
  }

  void score(std::span<const WordId> ids, float* log10_probs, uint32_t* lengths) const override {
    os::note_look_ups(ids.size());
    simd::vectorised([&]<class Isa>(Isa isa) {
      // As one condition, Clang would look for the Sweep of a store that has none.
      if constexpr (requires { typename Store::template Sweep<1, Backoff>; }) {
        if constexpr (Isa::kIsWide) {
          if (ids.size() >= kShortestSweep) {
            typename Store::template Sweep<kSweepBlock + kMaxOrder, Backoff> sweep;
            return for_blocks(ids, kSweepBlock, sweep, log10_probs, lengths, [&](IdSpan block) {
              sweep.score(isa, store_, sizes_.order(), block);
            });
          }
        }
      }
      Window window;
      for_blocks(ids, kBlock, window, log10_probs, lengths,
                 [&](IdSpan block) { score_window(isa, block, window); });
    });
  }

  Step advance(std::span<const StateEntry> state, WordId word, StateEntry* next) const override {
    os::note_look_ups(1);
    return simd::vectorised([&](auto isa) {
      // The state holds every order's context, so all the cache misses overlap.
      WordId words[kMaxOrder];
      WordId* const last = words + kMaxOrder - 1;
      *last = word;
      Probe probes[kMaxOrder];
      for (unsigned k = 0; k < state.size(); ++k) {
        *(last - k - 1) = state[k].first_word;
        if constexpr (!kExtendsLeft) {
          probes[k] = store_.level(k + 2).locate(state[k].children, last);
          store_.level(k + 2).prefetch(probes[k], true);
        }
      }
      if constexpr (kExtendsLeft) store_.prefetch_step(state, word);
      Entry node = store_.unigram(word);
      const auto find_after = [&](unsigned k) {
        const auto level = store_.level(k + 2);
        if constexpr (kExtendsLeft) {
          if (!may_be_stored(state[k].children, node)) return false;
          probes[k] = level.locate(state[k].children, node);
        }
        return level.find(isa, probes[k], word, node);
      };
      Step step{};
      unsigned n = 0;
      do {
        step.log10_prob = node.prob;
        if (++n == sizes_.order()) break;
        next[n - 1] = {node.children, node.backoff, *(last - n + 1)};
        if (node.children != 0 || node.backoff != 0) step.state_size = n;
      } while (n <= state.size() && find_after(n - 1));
      step.ngram_length = n;
      for (unsigned k = n - 1; k < state.size(); ++k) {
        step.log10_prob = Backoff::apply(step.log10_prob, state[k].backoff);
      }
      return step;
    });
  }

  void prefetch(std::span<const StateEntry> state, WordId word) const override {
    if constexpr (kExtendsLeft) {
      store_.prefetch_step(state, word);
    } else {
      WordId words[kMaxOrder];
      WordId* const last = words + kMaxOrder - 1;
      *last = word;
      store_.prefetch_unigram(word);
      for (unsigned k = 0; k < state.size(); ++k) {
        *(last - k - 1) = state[k].first_word;
        const auto level = store_.level(k + 2);
        level.prefetch(level.locate(state[k].children, last), true);
      }
    }
  }

 private:
  using Probe = typename Store::Probe;
  using Entry = decltype(std::declval<const Store&>().unigram(0));
  using IdSpan = std::span<const WordId>;

  static constexpr bool kExtendsLeft = requires { Store::kExtendsLeft; };

  // Enough look-ups in flight to hide a cache miss, and few enough to stay in cache.
  static constexpr size_t kBlock = 512;
  static constexpr size_t kSweepBlock = 1024;
  static constexpr size_t kShortestSweep = 128;
  // A position past every window. A look-up that misses writes there, which takes no branch.
  static constexpr size_t kNowhere = kBlock + kMaxOrder + 1;

  struct Lookup {
    Probe probe;
    uint32_t position;
    WordId word;
  };

  struct Window {
    float scores[kNowhere + 2];
    uint32_t lengths[kNowhere + 2];
    Lookup lookups[kNowhere];  // of the next order, already prefetched
  };

  static size_t position_if(bool condition, size_t position) {
    return kNowhere + ((position - kNowhere) & -size_t{condition});
  }

  static bool may_be_stored(Link context, const Entry& suffix) {
    if constexpr (kExtendsLeft) return (context != 0) & suffix.is_suffix;
    return context != 0;
  }

  // An opening with nothing stands in as <unk>; its node is then ignored.
  static WordId word_at(WordId id) { return id & ~kLastWordFlag & -WordId{id != kOpenWithNothing}; }

  // Calls score_block on each block with its context, and collects what that leaves in `results`.
  template <class Results, class ScoreBlock>
  void for_blocks(IdSpan ids, size_t block, const Results& results, float* log10_probs,
                  uint32_t* lengths, const ScoreBlock& score_block) const {
    const auto prefetch_unigrams = [&](size_t begin) {
      for (size_t i = begin; i < std::min(begin + block, ids.size()); ++i) {
        store_.prefetch_unigram(word_at(ids[i]));
      }
    };
    prefetch_unigrams(0);
    for (size_t begin = 0; begin < ids.size(); begin += block) {
      // A block that starts inside a sequence scores its context again.
      size_t context = 0;
      while (context + 1 < sizes_.order() && !is_opening(ids[begin - context])) ++context;
      const size_t size = std::min(block, ids.size() - begin);
      prefetch_unigrams(begin + size);
      score_block(ids.subspan(begin - context, context + size));
      std::copy_n(results.scores + context, size, log10_probs + begin);
      std::copy_n(results.lengths + context, size, lengths + begin);
    }
  }

  // Works order by order. An n-gram can be stored only if its prefix and suffix are, and those are
  // neighbours in the pass before, which queues and prefetches it. Whether a look-up hits is
  // unpredictable, so no pass branches on it.
  template <class Isa>
  void score_window(Isa isa, std::span<const WordId> ids, Window& window) const {
    const unsigned order = sizes_.order();
    window.scores[ids.size()] = window.scores[kNowhere + 1] = 0;
    if (order == 1) {
      for (size_t i = 0; i < ids.size(); ++i)
        window.scores[i] = store_.unigram(word_at(ids[i])).prob;
      std::fill_n(window.lengths, ids.size(), 1);
      return;
    }
    size_t count = score_unigrams(ids, window);
    for (unsigned n = 2; n < order && count > 0; ++n) count = extend(isa, ids, n, count, window);
    if (count == 0) return;
    const auto top = store_.level(order);
    for (const Lookup& lookup : refined(top, {window.lookups, count})) {
      Entry node;
      const size_t hit =
          position_if(top.find(isa, lookup.probe, lookup.word, node), lookup.position);
      window.scores[hit] = node.prob;
      window.lengths[hit] = order;
    }
  }

  // Takes all the searches a step at a time, so that their cache misses overlap.
  template <class Level>
  static std::span<const Lookup> refined(const Level& level, std::span<Lookup> lookups) {
    if constexpr (requires { Level::kRefinements; }) {
      for (unsigned round = 0; round < Level::kRefinements; ++round) {
        for (Lookup& lookup : lookups) {
          level.refine(lookup.probe);
          level.prefetch(lookup.probe, true);
        }
      }
    }
    return lookups;
  }

  // Writes the look-up in any case, and keeps it if it is wanted and may find something.
  template <class Level>
  static Lookup* queue(Lookup* out, const Level& level, Link context, const Entry& suffix,
                       bool wanted, const WordId* ids, size_t position) {
    Probe probe;
    if constexpr (kExtendsLeft) {
      probe = level.locate(context, suffix);
    } else {
      probe = level.locate(context, ids + position);
    }
    *out = {probe, static_cast<uint32_t>(position), ids[position]};
    wanted &= may_be_stored(context, suffix);
    level.prefetch(probe, wanted);
    return out + wanted;
  }

  // These two return how many look-ups they queued.
  size_t score_unigrams(std::span<const WordId> ids, Window& window) const {
    const auto bigrams = store_.level(2);
    Lookup* out = window.lookups;
    Node before{};
    for (size_t position = 0; position < ids.size(); ++position) {
      const WordId id = ids[position];
      const Entry node = store_.unigram(word_at(id));
      window.scores[position] = Backoff::apply(node.prob, before.backoff);
      window.lengths[position] = 1;
      out = queue(out, bigrams, before.children, node, !is_opening(id), ids.data(), position);
      before = id == kOpenWithNothing ? Node{} : static_cast<const Node&>(node);
    }
    return out - window.lookups;
  }

  template <class Isa>
  size_t extend(Isa isa, std::span<const WordId> ids, unsigned n, size_t count,
                Window& window) const {
    const auto level = store_.level(n);
    const auto next_level = store_.level(n + 1);
    Lookup* out = window.lookups;
    Node before{};
    size_t after_before = kNowhere + 1;  // the position for which `before` is the context
    for (const Lookup& lookup : refined(level, {window.lookups, count})) {
      const size_t position = lookup.position;
      Entry node;
      const size_t hit = position_if(level.find(isa, lookup.probe, lookup.word, node), position);
      window.scores[hit] = node.prob;
      window.lengths[hit] = n;
      // The next order overwrites this sum if it finds the n-gram.
      window.scores[after_before] = Backoff::apply(window.scores[after_before], before.backoff);
      out =
          queue(out, next_level, before.children, node, hit == after_before, ids.data(), position);
      before = node;
      after_before = hit + 1;
    }
    window.scores[after_before] = Backoff::apply(window.scores[after_before], before.backoff);
    return out - window.lookups;
  }

  std::shared_ptr<const void> owner_;
  Store store_;
  Vocabulary vocabulary_;
  ByOrder<uint64_t> sizes_;
};

}  // namespace nextgram
