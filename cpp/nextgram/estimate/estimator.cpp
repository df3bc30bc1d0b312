#include "nextgram/estimate/estimator.h"

#include "nextgram/base/error.h"
#include "nextgram/base/simd.h"
#include "nextgram/count/suffix_links.h"
#include "nextgram/estimate/adjusted_counts.h"
#include "nextgram/model/log_math.h"
#include "nextgram/model/subset.h"

namespace nextgram {
namespace {

constexpr size_t kAhead = 32;

class Estimator {
 public:
  Estimator(const CountTable& table, Smoother& smoother, const std::vector<uint64_t>& prune,
            Job& job)
      : table_(table),
        trie_(*table.trie),
        smoother_(smoother),
        job_(job),
        model_(table.vocabulary, trie_.sizes()),
        thresholds_(prune.begin(), prune.end()) {
    model_.trie = table.trie;
    thresholds_.resize(trie_.order(), prune.empty() ? 0 : prune.back());
  }

  // Only two orders' links are alive at a time. An order's probabilities stay plain until the next
  // order has interpolated with them.
  BackoffTable run() && {
    job_.stage("estimating");
    Column links;
    for (unsigned n = 1; n <= trie_.order(); ++n) {
      const bool is_top = n == trie_.order();
      Column longer_links = is_top ? Column() : suffix_links(trie_, n + 1, links, job_);
      const bool adjusts = !is_top && smoother_.uses_adjusted_counts();
      const Column adjusted = adjusts ? adjusted_counts(table_, n, longer_links, job_) : Column();
      const Column& counts = adjusts ? adjusted : table_.counts[n];
      std::swap(precise_, precise_shorter_);
      precise_.resize(smoother_.needs_double_precision() && !is_top ? trie_.size(n) : 0);
      if (n == 1) {
        smooth_unigrams(counts);
      } else {
        smooth_order(n, counts, links);
        take_logarithms(model_.probs[n - 1]);
      }
      links = std::move(longer_links);
    }
    take_logarithms(model_.probs[trie_.order()]);
    if (thresholds_.back() == 0) return std::move(model_);
    return subset(model_, kept_ngrams(), job_);
  }

 private:
  // The continuations of a range of contexts, side by side.
  struct Gathered {
    NodeRange nodes;
    Buffer<uint64_t> counts;
    Buffer<double> shorter;
    Buffer<double> probs;
    Buffer<double> weights;  // by context

    void reset(NodeRange range) {
      nodes = range;
      counts.resize(range.size());
      shorter.resize(range.size());
      probs.resize(range.size());
    }
  };

  bool is_kept(unsigned n, NodeIndex node) const {
    return thresholds_[n] == 0 || table_.counts[n][node] > thresholds_[n] ||
           (n == 1 && node < kSpecialTokens.size());
  }

  void smooth_unigrams(const Column& counts) {
    Gathered all;
    all.reset({0, counts.size()});
    Column predicted(counts.size(), UINT64_MAX);
    for (WordId word = 0; word < counts.size(); ++word) {
      if (word == kBegin) continue;
      predicted.set(word, all.counts[word] = counts[word]);
      vocabulary_size_ += is_kept(1, word);
    }
    std::ranges::fill(all.shorter, 1.0 / vocabulary_size_);
    model_.rule = smoother_.rule(vocabulary_size_);
    smoother_.prepare(1, predicted);
    Continuations seen{all.counts, all.shorter, vocabulary_size_};
    if (seen.total() == 0) throw InputError("there is nothing to train on: every count is zero");
    prune(1, all.nodes, all.counts.data(), seen);
    smoother_.smooth(seen, all.probs.data());
    all.probs[kBegin] = 1;  // ARPA's convention; it is never predicted
    keep_probs(1, all);
  }

  void smooth_order(unsigned n, const Column& counts, const Column& links) {
    smoother_.prepare(n, counts);
    // The ranges below may leave out contexts without continuations.
    if (!model_.rule.is_arpa()) {
      std::ranges::fill(model_.backoffs[n - 1], model_.rule.unseen_backoff);
    }
    PerWorker<Gathered> scratch(job_);
    trie_.for_context_ranges(n - 1, job_, [&](NodeRange contexts, unsigned worker) {
      Gathered& gathered = scratch[worker];
      gathered.reset(trie_.children(n - 1, contexts));
      precise_shorter_.empty() ? gather(counts, links, model_.probs[n - 1].data(), gathered)
                               : gather(counts, links, precise_shorter_.data(), gathered);
      smooth_contexts(n, contexts, gathered);
      keep_probs(n, gathered);
    });
  }

  template <class Prob>
  static void gather(const Column& counts, const Column& links, const Prob* shorter,
                     Gathered& gathered) {
    const auto [begin, end] = gathered.nodes;
    for (NodeIndex node = begin; node < end; ++node) {
      prefetch(shorter + links[std::min(node + kAhead, end - 1)]);
      gathered.counts[node - begin] = counts[node];
      gathered.shorter[node - begin] = shorter[links[node]];
    }
  }

  void smooth_contexts(unsigned n, NodeRange contexts, Gathered& gathered) {
    const bool may_lack_some = thresholds_[n] > 0 || table_.has_cutoffs;
    gathered.weights.resize(contexts.size());
    std::ranges::fill(gathered.weights, to_prob(model_.rule.unseen_backoff));
    for (NodeIndex context = contexts.begin; context < contexts.end; ++context) {
      const NodeRange children = trie_.children(n - 1, context);
      if (children.empty()) continue;
      const size_t first = children.begin - gathered.nodes.begin;
      Continuations seen{{&gathered.counts[first], children.size()},
                         {&gathered.shorter[first], children.size()},
                         vocabulary_size_};
      if (may_lack_some) {
        prune(n, children, &gathered.counts[first], seen);
        if (seen.pruned_types == children.size()) continue;
        if (table_.has_cutoffs) add_cut_off(n, context, children, seen);
      }
      gathered.weights[context - contexts.begin] = smoother_.smooth(seen, &gathered.probs[first]);
    }
    float* const backoffs = model_.backoffs[n - 1].data() + contexts.begin;
    simd::vectorised([&](auto) {
      std::ranges::transform(gathered.weights, backoffs,
                             [](double weight) { return to_log10(weight); });
    });
  }

  void prune(unsigned n, NodeRange nodes, uint64_t* counts, Continuations& seen) const {
    for (NodeIndex node = nodes.begin; node < nodes.end; ++node, ++counts) {
      if (is_kept(n, node) || *counts == 0) continue;
      seen.pruned_total += std::exchange(*counts, 0);
      ++seen.pruned_types;
    }
  }

  // The occurrences of a context that no continuation accounts for stand for n-grams seen once.
  void add_cut_off(unsigned n, NodeIndex context, NodeRange children, Continuations& seen) const {
    const uint64_t lost = table_.counts[n - 1][context] - sum(table_.counts[n], children);
    seen.pruned_total += lost;
    seen.pruned_types += lost;
  }

  void keep_probs(unsigned n, const Gathered& gathered) {
    std::ranges::copy(gathered.probs, model_.probs[n].data() + gathered.nodes.begin);
    if (precise_.empty()) return;
    std::ranges::copy(gathered.probs, precise_.data() + gathered.nodes.begin);
  }

  void take_logarithms(Buffer<float>& probs) const {
    job_.for_ranges(probs.size(), 1 << 16, [&](size_t begin, size_t end, unsigned) {
      simd::vectorised([&](auto) {
        for (float& prob : std::span(&probs[begin], end - begin)) prob = to_log10(prob);
      });
    });
  }

  NgramSelection kept_ngrams() const {
    NgramSelection kept(trie_.order());
    job_.for_each(trie_.order(), [&](size_t index, unsigned) {
      const unsigned n = index + 1;
      kept[n].resize(trie_.size(n));
      for (NodeIndex node = 0; node < trie_.size(n); ++node) kept[n][node] = is_kept(n, node);
    });
    return kept;
  }

  const CountTable& table_;
  const NgramTrie& trie_;
  Smoother& smoother_;
  Job& job_;
  BackoffTable model_;
  ByOrder<uint64_t> thresholds_;
  uint64_t vocabulary_size_ = 0;
  // The probabilities of this order and the one before, if the smoother needs them as doubles.
  Buffer<double> precise_;
  Buffer<double> precise_shorter_;
};

}  // namespace

BackoffTable estimate(const CountTable& counts, Smoother& smoother,
                      const std::vector<uint64_t>& prune, Job& job) {
  return Estimator(counts, smoother, prune, job).run();
}

}  // namespace nextgram
