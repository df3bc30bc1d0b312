#include "nextgram/text/word_ranking.h"

#include "nextgram/base/radix_sort.h"

namespace nextgram {
namespace {

constexpr size_t kWordsBetweenChecks = 65536;

// Each item's value is an id.
void sort_by_bytes(std::span<Keyed> items, const Vocabulary& words, Buffer<Keyed>& scratch,
                   Job& job) {
  for (Keyed& item : items) {
    char prefix[8] = {};
    words[item.value].copy(prefix, 7);
    item.key = __builtin_bswap64(load<uint64_t>(prefix));
  }
  radix_sort(items, scratch, job);
  size_t comparisons = 0;
  for (auto first = items.begin(), last = first; first != items.end(); first = last) {
    last = std::find_if(first, items.end(), [&](Keyed item) { return item.key != first->key; });
    std::sort(first, last, [&](Keyed a, Keyed b) {
      if (++comparisons % kWordsBetweenChecks == 0) job.check();
      return words[a.value] < words[b.value];
    });
  }
}

}  // namespace

RankedVocabulary rank_words(const Vocabulary& words, std::span<const uint64_t> weights, Job& job,
                            size_t max_words) {
  job.stage("ranking words");
  Buffer<Keyed> items, scratch;
  for (WordId id = kSpecialTokens.size(); id < words.size(); ++id) {
    if (weights[id] > 0) items.push_back({0, id});
  }
  sort_by_bytes(items, words, scratch, job);
  for (Keyed& item : items) item.key = INT64_MAX - weights[item.value];
  radix_sort(items, scratch, job);
  items.resize(std::min(items.size(), max_words));

  VocabularyBuilder ranked;
  Buffer<WordId> new_ids(words.size());
  for (const WordId id : {kUnknown, kBegin, kEnd}) new_ids[id] = id;
  for (const Keyed& item : items) {
    new_ids[item.value] = ranked.view().size();
    ranked.add_distinct(words[item.value]);
    if (new_ids[item.value] % kWordsBetweenChecks == 0) job.check();
  }
  return {std::move(ranked).finish(), std::move(new_ids)};
}

}  // namespace nextgram
