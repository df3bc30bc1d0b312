#pragma once

#include <string>

#include "nextgram/model/backoff_table.h"

namespace nextgram {

// Reads ARPA as the common toolkits write it, and appends to `warnings` what it had to mend. Words
// are numbered by falling probability. Throws FormatError with the line.
BackoffTable read_arpa(ByteSource source, std::vector<std::string>& warnings, Job& job);

}  // namespace nextgram
