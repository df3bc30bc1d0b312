#include "nextgram/model/subset.h"

#include <numeric>

namespace nextgram {
namespace {

uint64_t count_kept(const Buffer<uint8_t>& kept, NodeRange nodes) {
  return std::accumulate(kept.data() + nodes.begin, kept.data() + nodes.end, uint64_t{0});
}

Vocabulary kept_words(const Vocabulary& words, const Buffer<uint8_t>& kept, uint64_t size) {
  if (size == words.size()) return words;
  VocabularyBuilder builder(size);
  for (WordId word = kSpecialTokens.size(); word < words.size(); ++word) {
    if (kept[word]) builder.add(words[word]);
  }
  return std::move(builder).finish();
}

}  // namespace

BackoffTable subset(const BackoffTable& table, const NgramSelection& kept, Job& job) {
  job.stage("pruning");
  const NgramTrie& old = *table.trie;
  ByOrder<uint64_t> sizes;
  for (const auto& level : kept) sizes.push_back(count_kept(level, {0, level.size()}));
  Buffer<WordId> new_ids(old.size(1));
  std::exclusive_scan(kept[1].begin(), kept[1].end(), new_ids.begin(), WordId{0});

  BackoffTable result(kept_words(table.vocabulary, kept[1], sizes[1]), sizes);
  const auto trie = std::make_shared<NgramTrie>(sizes);
  job.for_each(old.order(), [&](size_t index, unsigned) {
    const unsigned n = old.order() - index;
    NodeIndex out = 0, first_child = 0;
    for (NodeIndex node = 0; node < old.size(n); ++node) {
      if (node % (1 << 20) == 0) job.check();
      if (!kept[n][node]) continue;
      trie->words[n][out] = new_ids[old.words[n][node]];
      result.probs[n][out] = table.probs[n][node];
      if (n < old.order()) {
        result.backoffs[n][out] = table.backoffs[n][node];
        trie->first_child[n].set(out, first_child);
        first_child += count_kept(kept[n + 1], old.children(n, node));
      }
      ++out;
    }
  });
  result.trie = trie;
  result.rule = table.rule;
  return result;
}

}  // namespace nextgram
