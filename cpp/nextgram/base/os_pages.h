// Memory straight from the operating system. It stands apart from os.h because nearly every file
// includes it.
#pragma once

#include "nextgram/base/bytes.h"

namespace nextgram::os {

inline constexpr size_t kHugePage = size_t{2} << 20;

// Zeroed memory that costs nothing until it is touched, on huge pages where the system has them.
// Sizes are multiples of kHugePage. Throws std::bad_alloc.
void* allocate_pages(size_t size);
void* grow_pages(void* pages, size_t size, size_t new_size);
void free_pages(void* pages, size_t size) noexcept;

}  // namespace nextgram::os
