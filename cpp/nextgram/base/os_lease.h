// Keeps a mapping's bytes as they were when a program overwrites or truncates its file, as cp does.
//
// A lease makes Linux hold that program back and signal this one, which then moves a copy of the
// bytes to the mapping's address. There is none for another user's file, on a network file system
// or on other systems, and none is taken for a file that would not fit in memory.
#pragma once

#include "nextgram/base/os_pages.h"

namespace nextgram::os {

// For MappedFile. `mapping` is all of the file behind `descriptor`, which may then be closed.
void begin_lease(int descriptor, Bytes mapping);
void end_lease(Bytes mapping) noexcept;

}  // namespace nextgram::os
