#include "nextgram/count/count_table.h"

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

}  // namespace nextgram
