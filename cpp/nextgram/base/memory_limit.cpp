#include "nextgram/base/memory_limit.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iomanip>

#include "nextgram/base/error.h"

namespace nextgram {

double usable_memory() {
  double bytes = 1.0 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  // A container's limit, under either version of Linux's control groups.
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

void check_result_fits(double bytes, std::string_view remedy) {
  constexpr double kAlwaysFits = 64e6;
  if (bytes <= kAlwaysFits) return;
  const double usable = usable_memory();
  if (bytes <= usable / 2) return;
  throw InputError(std::fixed, std::setprecision(1), "the result would take ", bytes / 1e9,
                   " GB, more than half of the ", usable / 1e9, " GB of memory here; ", remedy);
}

}  // namespace nextgram
