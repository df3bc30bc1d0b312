#include "nextgram/base/memory_limit.h"

#include <iomanip>

#include "nextgram/base/error.h"
#include "nextgram/base/os_limits.h"

namespace nextgram {

void check_result_fits(double bytes, std::string_view remedy) {
  constexpr double kAlwaysFits = 64e6;
  if (bytes <= kAlwaysFits) return;
  const double usable = os::usable_memory();
  if (bytes <= usable / 2) return;
  throw InputError(std::fixed, std::setprecision(1), "the result would take ", bytes / 1e9,
                   " GB, more than half of the ", usable / 1e9, " GB of memory here; ", remedy);
}

}  // namespace nextgram
