#pragma once

#include "nextgram/count/ngram_trie.h"
#include "nextgram/text/token_stream.h"

namespace nextgram {

// How often each n-gram occurs, in sentences wrapped in <s> and </s>.
struct CountTable {
  Vocabulary vocabulary;
  std::shared_ptr<const NgramTrie> trie;
  ByOrder<Column> counts;
};

CountTable count_ngrams(TokenStream corpus, unsigned order, Job& job);

}  // namespace nextgram
