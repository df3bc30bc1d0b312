#pragma once

#include "nextgram/count/ngram_trie.h"
#include "nextgram/text/token_stream.h"

namespace nextgram {

// How often each n-gram occurs, in sentences wrapped in <s> and </s>.
struct CountTable {
  Vocabulary vocabulary;
  std::shared_ptr<const NgramTrie> trie;
  ByOrder<Column> counts;
  // Whether some n-grams occur more often than the longer ones around them account for.
  bool has_cutoffs = false;
};

CountTable count_ngrams(TokenStream corpus, unsigned order, Job& job);

}  // namespace nextgram
