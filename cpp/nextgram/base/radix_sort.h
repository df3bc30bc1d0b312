#pragma once

#include "nextgram/base/buffer.h"
#include "nextgram/base/job.h"

namespace nextgram {

struct Keyed {
  uint64_t key;
  uint64_t value;
};

// A stable sort by key. Keys are below UINT64_MAX. `scratch` is reused between calls.
void radix_sort(std::span<Keyed> items, Buffer<Keyed>& scratch, Job& job);

}  // namespace nextgram
