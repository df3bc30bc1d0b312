#include "nextgram/estimate/adjusted_counts.h"

namespace nextgram {
namespace {

// Adds amount(node) to the entry of each node's suffix.
template <class Amount>
void add_to_suffixes(Column& totals, const Column& links, Job& job, const Amount& amount) {
  constexpr size_t kAhead = 32;
  for (NodeIndex node = 0; node < links.size(); ++node) {
    if (node % (1 << 16) == 0) job.check();
    prefetch(totals.address(links[std::min(node + kAhead, links.size() - 1)]));
    totals.add(links[node], amount(node));
  }
}

}  // namespace

Column adjusted_counts(const CountTable& table, unsigned n, const Column& longer_links, Job& job) {
  if (table.has_cutoffs) {
    Column adjusted(table.counts[n]);
    add_to_suffixes(adjusted, longer_links, job,
                    [&](NodeIndex node) { return 1 - table.counts[n + 1][node]; });
    return adjusted;
  }
  const NgramTrie& trie = *table.trie;
  Column adjusted(trie.size(n), table.counts[1][kBegin] + trie.size(1));
  add_to_suffixes(adjusted, longer_links, job, [](NodeIndex) { return 1; });
  const NodeRange openers = trie.starting_with(kBegin, n);
  for (NodeIndex node = openers.begin; node < openers.end; ++node) {
    adjusted.set(node, table.counts[n][node]);
  }
  return adjusted;
}

}  // namespace nextgram
