#include "nextgram/base/os_limits.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __APPLE__
#include <libproc.h>
#endif

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

// Only Linux has the files that are read here. Elsewhere they fail to open, and set no limit.
namespace nextgram::os {
namespace {

// The folders of this process's control group and of those above it, whose limits all apply.
// Containers and batch schedulers set them. A line of the list is "id:controllers:path", and names
// no controller under version 2.
std::vector<std::string> control_groups(const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream list("/proc/self/cgroup");
  for (std::string id, names, path;
       std::getline(list, id, ':') && std::getline(list, names, ':') && std::getline(list, path);) {
    const bool is_listed = (',' + names + ',').find(',' + controller + ',') != std::string::npos;
    if (!is_listed && !names.empty()) continue;
    const std::string root = "/sys/fs/cgroup/" + (is_listed ? controller : "");
    for (size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      folders.push_back(root + path + '/');
    }
  }
  return folders;
}

unsigned core_quota() {
  double cores = UINT16_MAX;
  for (const std::string& folder : control_groups("cpu")) {
    double quota = 0, period = 0;
    if (!(std::ifstream(folder + "cpu.max") >> quota >> period)) {
      std::ifstream(folder + "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder + "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period));
  }
  return static_cast<unsigned>(cores);
}

// Read on loading: every job asks for it, and a lock around a first use could be held at a fork.
const unsigned kCoreQuota = core_quota();

unsigned allowed_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::thread::hardware_concurrency();
}

}  // namespace

unsigned usable_cores() { return std::max(1u, std::min(allowed_cores(), kCoreQuota)); }

uint64_t usable_memory() {
  uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  if (rlimit limit; getrlimit(RLIMIT_AS, &limit) == 0) {
    bytes = std::min<uint64_t>(bytes, limit.rlim_cur);
  }
  for (const std::string& folder : control_groups("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (uint64_t limit; std::ifstream(folder + name) >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

uint64_t resident_memory() {
#ifdef __APPLE__
  rusage_info_current usage;
  const int status =
      proc_pid_rusage(getpid(), RUSAGE_INFO_CURRENT, reinterpret_cast<rusage_info_t*>(&usage));
  return status == 0 ? usage.ri_resident_size : 0;
#else
  uint64_t mapped_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
#endif
}

uint64_t available_memory() {
  std::ifstream figures("/proc/meminfo");
  uint64_t kilobytes;
  for (std::string word; figures >> word;) {
    if (word == "MemAvailable:" && figures >> kilobytes) {
      return std::min(usable_memory(), kilobytes << 10);
    }
  }
  return usable_memory();
}

}  // namespace nextgram::os
