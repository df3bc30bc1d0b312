// Binary files of counts.
#include "nextgram/base/checksum.h"
#include "nextgram/formats/count_file.h"
#include "support/container_mutator.h"
#include "support/input.h"
#include "support/uses.h"

using namespace nextgram;

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return fuzz::mutate_container(data, size, max_size, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, size_t size) {
  fuzz::allowing_refusal([&] {
    Job job;
    const CountFile file = read_count_file(fuzz::image_of({data, size}), job);
    fuzz::use_counts(file.table, checksum({data, size}));
  });
  return 0;
}
