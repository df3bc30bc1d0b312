// Calls to the operating system. The engine makes none outside the files named os*, which keep to
// POSIX except under an #ifdef.
#pragma once

#include "nextgram/base/os_pages.h"

namespace nextgram::os {

// Has every fork call `before`, and then `after` in both the parent and the child.
void around_forks(void (*before)(), void (*after)());

// A whole file, read-only. The mapping outlives the descriptor and the file's name.
class MappedFile {
 public:
  explicit MappedFile(int descriptor);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Bytes bytes() const { return {static_cast<const std::byte*>(address_), size_}; }

 private:
  void* address_ = nullptr;
  size_t size_ = 0;
};

}  // namespace nextgram::os
