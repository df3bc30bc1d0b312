#pragma once

#include "nextgram/kernels/matrix.h"

namespace nextgram::kernels {

// An uninitialised, cache-aligned matrix whose memory is recycled. A network asks for the same
// sizes at every step, and faulting in fresh pages would cost as much as its arithmetic.
class Scratch : public Matrix {
 public:
  Scratch(size_t rows, size_t columns);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

 private:
  unsigned size_class_;
};

}  // namespace nextgram::kernels
