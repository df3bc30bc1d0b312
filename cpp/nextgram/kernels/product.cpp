#include "nextgram/kernels/product.h"

#include "nextgram/base/job.h"
#include "nextgram/base/simd.h"
#include "nextgram/kernels/scratch.h"

namespace nextgram::kernels {
namespace {

// The floats in a register, and the most registers across a tile whose sums all stay in registers.
template <class Isa>
constexpr size_t kLanesOf = 4;
template <class Isa>
constexpr size_t kVectorsOf = 2;
#ifdef __x86_64__
template <>
constexpr size_t kLanesOf<simd::Avx2> = 8;
template <>
constexpr size_t kLanesOf<simd::Avx512> = 16;
template <>
constexpr size_t kVectorsOf<simd::Avx512> = 4;
#endif

template <size_t kLanes>
struct Register {
  typedef float Type
      __attribute__((vector_size(kLanes * sizeof(float)), aligned(sizeof(float)), may_alias));
};

struct Product {
  const float* a;  // its element (row, k) is a[row * row_step + k * depth_step]
  size_t row_step;
  size_t depth_step;
  ConstMatrix b;
  Matrix out;
  Write write;
};

template <size_t kRows, size_t kVectors, size_t kLanes>
void multiply_tile(const Product& product, size_t row, size_t column) {
  using Vector = typename Register<kLanes>::Type;
  Vector sums[kRows][kVectors] = {};
  const float* a = product.a + row * product.row_step;
  const float* b = product.b.data + column;
  for (size_t r = 0; r < kRows; ++r) {
    for (size_t v = 0; v < kVectors; ++v) prefetch(product.out[row + r] + column + v * kLanes);
  }
  // When `a` is a weight matrix that streams from memory, the next tile's rows follow this one's.
  auto upcoming = reinterpret_cast<uintptr_t>(a) + kRows * product.row_step * sizeof(float);
  for (size_t k = product.b.rows; k > 0; --k) {
    prefetch(reinterpret_cast<const void*>(upcoming));
    upcoming += kRows * sizeof(float);
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) {
        sums[r][v] += a[r * product.row_step] * *reinterpret_cast<const Vector*>(b + v * kLanes);
      }
    }
    a += product.depth_step;
    b += product.b.stride;
  }
  const Matrix out = product.out;
  const bool add = product.write == Write::kAdd;
#pragma GCC unroll 8
  for (size_t r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      Vector* target = reinterpret_cast<Vector*>(out[row + r] + column + v * kLanes);
      *target = add ? *target + sums[r][v] : sums[r][v];
    }
  }
}

// One strip of columns from `row` down, in ever lower tiles.
template <size_t kRows, size_t kVectors, size_t kLanes>
void multiply_strip(const Product& product, size_t row, size_t column) {
  for (; row + kRows <= product.out.rows; row += kRows) {
    multiply_tile<kRows, kVectors, kLanes>(product, row, column);
  }
  if constexpr (kRows > 1) {
    multiply_strip<std::bit_floor(kRows - 1), kVectors, kLanes>(product, row, column);
  }
}

// All from `column` on, in ever narrower strips.
template <class Isa, size_t kVectors, size_t kLanes>
void multiply_strips(const Product& product, size_t column) {
  constexpr size_t kRows = kVectors == kVectorsOf<Isa> ? 6 : 8;
  for (; column + kVectors * kLanes <= product.out.columns; column += kVectors * kLanes) {
    multiply_strip<kRows, kVectors, kLanes>(product, 0, column);
  }
  if constexpr (kVectors > 1) {
    multiply_strips<Isa, kVectors - 1, kLanes>(product, column);
  } else if constexpr (kLanes > 1) {
    multiply_strips<Isa, 1, (kLanes > 4 ? kLanes / 2 : 1)>(product, column);
  }
}

[[gnu::noinline]] void run(const Product& product) {
  simd::vectorised(
      [&]<class Isa>(Isa) { multiply_strips<Isa, kVectorsOf<Isa>, kLanesOf<Isa>>(product, 0); });
}

}  // namespace

void multiply(ConstMatrix a, ConstMatrix b, Matrix out, Write write) {
  run({a.data, a.stride, 1, b, out, write});
}

void multiply_transposed(ConstMatrix a, ConstMatrix b, Matrix out, Write write) {
  run({a.data, 1, a.stride, b, out, write});
}

void transpose(ConstMatrix in, Matrix out) {
  constexpr size_t kBand = 8;  // rows read side by side; more would evict each other
  for (size_t first = 0; first < in.rows; first += kBand) {
    const ConstMatrix band = in.row_range(first, kBand);
    for (size_t column = 0; column < in.columns; ++column) {
      for (size_t row = 0; row < band.rows; ++row) out[column][first + row] = band[row][column];
    }
  }
  fill(out.column_range(in.rows, out.columns), 0);
}

void project(ConstMatrix x, ConstMatrix weight, Matrix out, unsigned threads) {
  require_shapes(x.columns == weight.columns && out.has_shape(x.rows, weight.rows));
  constexpr size_t kOutputsPerTask = 96;
  // The product is taken transposed, so that the rows of `x` lie across the vector lanes.
  const Scratch inputs(x.columns, round_up(x.rows, kWidestVector));
  transpose(x, inputs);
  Job job(threads_worth(weight.rows * inputs.rows * inputs.columns, threads));
  job.for_ranges(weight.rows, kOutputsPerTask, [&](size_t begin, size_t end, unsigned) {
    const Scratch outputs(end - begin, inputs.columns);
    multiply(weight.row_range(begin, outputs.rows), inputs, outputs);
    transpose(outputs.column_range(0, x.rows), out.column_range(begin, outputs.rows));
  });
}

}  // namespace nextgram::kernels
