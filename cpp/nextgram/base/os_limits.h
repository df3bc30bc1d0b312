// What the operating system lets this process use.
#pragma once

#include <cstdint>

namespace nextgram::os {

// The cores that this process may run on, or its container's share of them if that is less.
unsigned usable_cores();

// The machine's memory in bytes, or the limit of this process or its container if that is lower.
uint64_t usable_memory();

// The same, but no more than the system could hand out now without swapping, where it tells.
uint64_t available_memory();

// The bytes that this process holds now.
uint64_t resident_memory();

}  // namespace nextgram::os
