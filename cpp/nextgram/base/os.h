// Every call to the operating system.
#pragma once

#include "nextgram/base/bytes.h"

namespace nextgram::os {

inline constexpr size_t kHugePage = size_t{2} << 20;

// Zeroed memory that costs nothing until it is touched, on huge pages where the system has them.
// Sizes are multiples of kHugePage. Throws std::bad_alloc.
void* allocate_pages(size_t size);
void* grow_pages(void* pages, size_t size, size_t new_size);
void free_pages(void* pages, size_t size) noexcept;

// The cores that this process may run on.
unsigned usable_cores();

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
