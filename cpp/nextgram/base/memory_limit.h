#pragma once

#include <string_view>

namespace nextgram {

// Throws InputError if a result would take more than half of the memory that this process may use.
// The message gives its size, and then `remedy`.
void check_result_fits(double bytes, std::string_view remedy);

}  // namespace nextgram
