// What the neural kernels work on. They own no arrays and keep no state, so all are thread-safe.
// Each checks the shapes that it is given and throws InputError if they do not fit together.
#pragma once

#include <algorithm>
#include <concepts>

#include "nextgram/base/bytes.h"
#include "nextgram/base/error.h"

namespace nextgram::kernels {

// The floats in the widest vector register. Loops over a multiple of this have no scalar tail.
inline constexpr size_t kWidestVector = 16;

// A view of a row-major matrix. A vector is one row. An optional argument is absent when null.
template <class T>
struct MatrixView {
  T* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;
  size_t stride = 0;  // from one row to the next

  T* operator[](size_t row) const { return data + row * stride; }
  explicit operator bool() const { return data != nullptr; }
  operator MatrixView<const T>() const
    requires std::same_as<T, float>
  {
    return {data, rows, columns, stride};
  }

  // These stop at the edge if fewer than `count` remain.
  MatrixView row_range(size_t first, size_t count) const {
    return {data + first * stride, std::min(count, rows - first), columns, stride};
  }
  MatrixView column_range(size_t first, size_t count) const {
    return {data + first, rows, std::min(count, columns - first), stride};
  }

  bool has_shape(size_t height, size_t width) const { return rows == height && columns == width; }
  template <class U>
  bool is_shaped_like(MatrixView<U> other) const {
    return has_shape(other.rows, other.columns);
  }
};

using Matrix = MatrixView<float>;
using ConstMatrix = MatrixView<const float>;

inline void require_shapes(bool fit) {
  if (!fit) throw InputError("the arrays given to a neural kernel do not fit together");
}

inline void fill(Matrix matrix, float value) {
  for (size_t row = 0; row < matrix.rows; ++row) std::fill_n(matrix[row], matrix.columns, value);
}

// Row numbers, such as token ids.
struct Indices : std::span<const int64_t> {
  bool all_below(size_t limit) const {
    return std::ranges::all_of(*this, [&](int64_t i) { return static_cast<size_t>(i) < limit; });
  }
};

// A batch has no padding: its sequences lie end to end, sequence i in rows [at(i), at(i + 1)).
struct Sequences : std::span<const int64_t> {
  size_t count() const { return size() - 1; }
  size_t start(size_t sequence) const { return (*this)[sequence]; }
  size_t length(size_t sequence) const { return start(sequence + 1) - start(sequence); }
  bool cover(size_t rows) const {
    return !empty() && front() == 0 && std::ranges::is_sorted(*this) && start(count()) == rows;
  }
};

}  // namespace nextgram::kernels
