// Small matrix products, for use inside fused kernels. A BLAS first copies both operands into its
// own layout, which costs more than the arithmetic when one of them is a few rows.
#pragma once

#include "nextgram/kernels/matrix.h"

namespace nextgram::kernels {

enum class Write { kReplace, kAdd };

// out = a b, or out += a b. It is fast while `b` fits the second-level cache. Unchecked.
void multiply(ConstMatrix a, ConstMatrix b, Matrix out, Write write = Write::kReplace);

// The same with the transpose of `a`.
void multiply_transposed(ConstMatrix a, ConstMatrix b, Matrix out, Write write = Write::kReplace);

// Writes the transpose of `in`. Further columns of `out` become zero. Unchecked.
void transpose(ConstMatrix in, Matrix out);

// out = x weight^T, for an `x` of few rows. It reads the weights once, where they lie.
void project(ConstMatrix x, ConstMatrix weight, Matrix out, unsigned threads);

// How many of `threads` are worth starting for this many multiplications.
inline unsigned threads_worth(size_t multiplications, unsigned threads) {
  return static_cast<unsigned>(std::clamp<size_t>(multiplications >> 22, 1, std::max(threads, 1u)));
}

}  // namespace nextgram::kernels
