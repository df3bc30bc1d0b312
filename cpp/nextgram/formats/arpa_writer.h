#pragma once

#include "nextgram/model/backoff_table.h"

namespace nextgram {

// Writes each value with the fewest digits that read back exactly. Throws InputError, before it
// writes anything, for a token that ARPA cannot hold.
void write_arpa(const BackoffTable& table, const ByteSink& sink, Job& job);

}  // namespace nextgram
