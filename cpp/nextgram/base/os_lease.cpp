#include "nextgram/base/os_lease.h"

#ifdef __linux__

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstring>

#include "nextgram/base/os_limits.h"

namespace nextgram::os {
namespace {

// Ignored by default, so it does no harm if a program takes the handler away.
constexpr int kSignal = SIGURG;

struct Lease {
  Bytes mapping;  // empty in a free slot
  int descriptor = -1;
};

// Each takes a descriptor, of which a process may have as few as 1,024.
std::array<Lease, 64> leases;
std::atomic_flag is_locked;
thread_local sigset_t usual_mask;
struct sigaction earlier_action;

// The handler takes this lock too, so it spins, and a thread that holds it gets no signal.
void spin() {
  while (is_locked.test_and_set(std::memory_order_acquire)) sched_yield();
}

void lock() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &usual_mask);
  spin();
}

void unlock() {
  is_locked.clear(std::memory_order_release);
  pthread_sigmask(SIG_SETMASK, &usual_mask, nullptr);
}

// A lease belongs to one opening of a file, and signals one process.
Lease take(int descriptor, Bytes mapping) {
  char path[32] = "/proc/self/fd/";
  std::to_chars(path + std::strlen(path), std::end(path) - 1, descriptor);
  const int own = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (own < 0) return {};
  if (fcntl(own, F_SETSIG, kSignal) == 0 && fcntl(own, F_SETLEASE, F_RDLCK) == 0) {
    return {mapping, own};
  }
  close(own);
  return {};
}

void give_up(Lease& lease) {
  fcntl(lease.descriptor, F_SETLEASE, F_UNLCK);
  close(lease.descriptor);
  lease = {};
}

// The swap is one step for the threads that are reading. Shared pages outlast `release_pages`.
void replace_with_copy(Bytes mapping) {
  const size_t size = mapping.size();
  void* const address = const_cast<std::byte*>(mapping.data());
  void* const copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return;
  madvise(address, size, MADV_SEQUENTIAL);
  std::memcpy(copy, address, size);
  mprotect(copy, size, PROT_READ);
  if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, address) == MAP_FAILED) {
    munmap(copy, size);
  }
}

void on_signal(int number, siginfo_t* info, void* context) {
  const int earlier_errno = errno;
  spin();
  for (Lease& lease : leases) {
    if (lease.mapping.empty() || fcntl(lease.descriptor, F_GETLEASE) != F_UNLCK) continue;
    replace_with_copy(lease.mapping);
    give_up(lease);
  }
  is_locked.clear(std::memory_order_release);
  errno = earlier_errno;
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) return;
  if (earlier_action.sa_flags & SA_SIGINFO) {
    earlier_action.sa_sigaction(number, info, context);
  } else {
    earlier_action.sa_handler(number);
  }
}

void renew_in_child() {
  for (Lease& lease : leases) {
    if (lease.mapping.empty()) continue;
    const int parents = lease.descriptor;
    lease = take(parents, lease.mapping);
    close(parents);
  }
  unlock();
}

bool install() {
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  return pthread_atfork(lock, unlock, renew_in_child) == 0 &&
         sigaction(kSignal, &action, &earlier_action) == 0;
}

}  // namespace

void begin_lease(int descriptor, Bytes mapping) {
  static const uint64_t room = install() ? usable_memory() / 4 : 0;
  lock();
  uint64_t total = mapping.size();
  for (const Lease& lease : leases) total += lease.mapping.size();
  const auto slot = std::ranges::find_if(leases, [](Lease& one) { return one.mapping.empty(); });
  if (slot != leases.end() && total <= room) *slot = take(descriptor, mapping);
  unlock();
}

void end_lease(Bytes mapping) noexcept {
  lock();
  for (Lease& lease : leases) {
    if (lease.mapping.data() == mapping.data()) give_up(lease);
  }
  unlock();
}

}  // namespace nextgram::os

#else

void nextgram::os::begin_lease(int, Bytes) {}
void nextgram::os::end_lease(Bytes) noexcept {}

#endif
