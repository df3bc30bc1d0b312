#pragma once

#include <string_view>

namespace nextgram {

// The machine's memory in bytes, or its container's limit if that is lower.
double usable_memory();

// Throws InputError if a result would take more than half of the memory that this process may use.
// The message gives its size, and then `remedy`.
void check_result_fits(double bytes, std::string_view remedy);

}  // namespace nextgram
