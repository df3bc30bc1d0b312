#pragma once

#include "nextgram/count/count_table.h"
#include "nextgram/estimate/smoother.h"
#include "nextgram/model/backoff_table.h"

namespace nextgram {

// Smooths counts into a model that shares their trie. The counts must hold every n-gram's suffix.
// The lowest order backs off to the uniform distribution over the vocabulary without <s>.
BackoffTable estimate(const CountTable& counts, Smoother& smoother, Job& job);

}  // namespace nextgram
