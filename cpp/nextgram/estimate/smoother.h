#pragma once

#include "nextgram/base/column.h"

namespace nextgram {

// What was seen after one context. For the empty context that is the whole vocabulary, so a count
// may be zero; <s> always has zero.
struct Continuations {
  std::span<const uint64_t> counts;
  std::span<const float>
      shorter;  // each word's probability after the context without its first word
};

// Turns counts into probabilities, one order at a time from the lowest.
class Smoother {
 public:
  virtual ~Smoother() = default;

  // Whether lower orders count the distinct words before an n-gram, in place of its occurrences.
  virtual bool uses_adjusted_counts() const = 0;

  // Fits the parameters of order n to all of its counts.
  virtual void prepare(unsigned n, const Column& counts) = 0;

  // Writes the continuations' probabilities and returns the context's back-off weight, neither as
  // a logarithm. Thread-safe.
  virtual double smooth(const Continuations& seen, float* probs) const = 0;
};

}  // namespace nextgram
