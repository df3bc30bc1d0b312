#pragma once

#include "nextgram/base/bytes.h"

namespace nextgram {

// XXH64 with seed 0, so that any language can check our files.
uint64_t checksum(Bytes bytes);

}  // namespace nextgram
