#include "nextgram/estimate/estimator.h"

#include <cmath>
#include <numbers>

#include "nextgram/count/suffix_links.h"

namespace nextgram {
namespace {

constexpr size_t kAhead = 32;
constexpr size_t kValuesPerTask = size_t{1} << 16;

// Several times faster than std::log10, and the same to a float's precision.
float log10_of(double value) { return static_cast<float>(std::log(value) * std::numbers::log10e); }

void take_logarithms(Buffer<float>& probs, Job& job) {
  job.for_ranges(probs.size(), kValuesPerTask, [&](size_t begin, size_t end, unsigned) {
    for (size_t i = begin; i < end; ++i) probs[i] = log10_of(std::min(probs[i], 1.0f));
  });
}

// How many distinct words come before each n-gram. Nothing comes before <s>, so the n-grams that
// start with it keep their raw counts.
Column adjusted_counts(const CountTable& table, unsigned n, const Column& longer_links, Job& job) {
  const NgramTrie& trie = *table.trie;
  Column adjusted(trie.size(n), table.counts[1][kBegin] + trie.size(1));
  for (size_t i = 0; i < longer_links.size(); ++i) {
    if (i % kValuesPerTask == 0) job.check();
    prefetch(adjusted.address(longer_links[std::min(i + kAhead, longer_links.size() - 1)]));
    adjusted.add(longer_links[i], 1);
  }
  NodeRange openers{kBegin, kBegin + 1};
  for (unsigned k = 1; k < n; ++k) openers = trie.children(k, openers);
  for (NodeIndex node = openers.begin; node < openers.end; ++node) {
    adjusted.set(node, table.counts[n][node]);
  }
  return adjusted;
}

void smooth_unigrams(const Column& counts, Smoother& smoother, Buffer<float>& probs) {
  Column predicted(counts.size(), UINT64_MAX);
  Buffer<uint64_t> values(counts.size());
  Buffer<float> uniform(counts.size());
  for (WordId word = 0; word < counts.size(); ++word) {
    if (word == kBegin) continue;
    predicted.set(word, values[word] = counts[word]);
    uniform[word] = 1.0 / (counts.size() - 1);
  }
  smoother.prepare(1, predicted);
  smoother.smooth({values, uniform}, probs.data());
  probs[kBegin] = 1;  // ARPA's convention; it is never predicted
}

void smooth_order(unsigned n, const Column& counts, const Column& links, Smoother& smoother,
                  BackoffTable& model, Job& job) {
  struct Scratch {
    Buffer<uint64_t> counts;
    Buffer<float> shorter;
  };
  PerWorker<Scratch> scratch(job);
  const NgramTrie& trie = *model.trie;
  const float* const shorter_probs = model.probs[n - 1].data();
  smoother.prepare(n, counts);
  trie.for_context_ranges(n - 1, job, [&](NodeRange contexts, unsigned worker) {
    Scratch& gathered = scratch[worker];
    const NodeRange all = trie.children(n - 1, contexts);
    gathered.counts.resize(all.size());
    gathered.shorter.resize(all.size());
    for (NodeIndex node = all.begin; node < all.end; ++node) {
      prefetch(shorter_probs + links[std::min(node + kAhead, all.end - 1)]);
      gathered.counts[node - all.begin] = counts[node];
      gathered.shorter[node - all.begin] = shorter_probs[links[node]];
    }
    for (NodeIndex context = contexts.begin; context < contexts.end; ++context) {
      const NodeRange children = trie.children(n - 1, context);
      if (children.empty()) continue;
      const size_t first = children.begin - all.begin;
      const Continuations seen{{&gathered.counts[first], children.size()},
                               {&gathered.shorter[first], children.size()}};
      model.backoffs[n - 1][context] =
          log10_of(smoother.smooth(seen, &model.probs[n][children.begin]));
    }
  });
}

}  // namespace

// Only two orders' links are alive at a time. An order's probabilities stay plain until the next
// order has interpolated with them.
BackoffTable estimate(const CountTable& counts, Smoother& smoother, Job& job) {
  job.stage("estimating");
  const NgramTrie& trie = *counts.trie;
  BackoffTable model(counts.vocabulary, trie.sizes());
  model.trie = counts.trie;
  Column links;
  for (unsigned n = 1; n <= trie.order(); ++n) {
    const bool is_top = n == trie.order();
    Column longer_links = is_top ? Column() : suffix_links(trie, n + 1, links, job);
    const bool adjusts = !is_top && smoother.uses_adjusted_counts();
    const Column adjusted = adjusts ? adjusted_counts(counts, n, longer_links, job) : Column();
    const Column& used = adjusts ? adjusted : counts.counts[n];
    if (n == 1) {
      smooth_unigrams(used, smoother, model.probs[1]);
    } else {
      smooth_order(n, used, links, smoother, model, job);
      take_logarithms(model.probs[n - 1], job);
    }
    links = std::move(longer_links);
  }
  take_logarithms(model.probs[trie.order()], job);
  return model;
}

}  // namespace nextgram
