#include "nextgram/count/count_table.h"

#include "nextgram/base/error.h"
#include "nextgram/count/sorted_rows.h"

namespace nextgram {

CountTable count_ngrams(TokenStream corpus, unsigned order, Job& job) {
  const RowRun every_position{0, corpus.ids.size(), 1};
  const SortedRows rows(corpus.ids, {&every_position, 1}, corpus.vocabulary.size(), order, job);
  ByOrder<Column> counts;
  for (const uint64_t size : rows.sizes()) counts.emplace_back(size, corpus.ids.size());
  NgramTrie trie = rows.build_trie(job, [&](uint64_t, unsigned length, const NodeIndex* path) {
    for (unsigned n = 1; n <= length; ++n) counts[n].add(path[n], 1);
  });
  return {corpus.vocabulary, std::make_shared<NgramTrie>(std::move(trie)), std::move(counts)};
}

CountTable truncated(const CountTable& table, unsigned order) {
  const auto trie = std::make_shared<NgramTrie>(ByOrder<uint64_t>{table.trie->size(1)});
  for (unsigned n = 2; n <= order; ++n) {
    trie->first_child.emplace_back(table.trie->first_child[n - 1]);
    trie->words.emplace_back(table.trie->words[n]);
  }
  return {table.vocabulary,
          trie,
          {table.counts.begin(), table.counts.begin() + order},
          table.has_cutoffs};
}

uint64_t checked_total(uint64_t total, uint64_t count) {
  if (count > kLargestTotal - total) {
    throw InputError("the counts add up to more than the limit of ", kLargestTotal);
  }
  return total + count;
}

}  // namespace nextgram
