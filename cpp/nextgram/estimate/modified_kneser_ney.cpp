#include "nextgram/estimate/modified_kneser_ney.h"

namespace nextgram {

// With t_k n-grams of count k and Y = t_1 / (t_1 + 2 t_2):  D_k = k - (k + 1) Y t_{k+1} / t_k.
// A discount of exactly zero falls back too: it could leave a context nothing for unseen words.
void ModifiedKneserNey::prepare(unsigned n, const Column& counts) {
  if (counts.size() == 0) return;
  std::array<uint64_t, 5> t{};
  for (size_t i = 0; i < counts.size(); ++i) {
    for (unsigned k = 1; k <= 4; ++k) t[k] += counts[i] == k;
  }
  for (unsigned k = 1; k <= 3; ++k) {
    const double denominator = (t[1] + 2.0 * t[2]) * t[k];
    const double numerator = k * denominator - (k + 1.0) * t[1] * t[k + 1];
    if (numerator <= 0) {
      discounts_ = {0, 0.5, 1, 1.5};
      fallback_orders_.push_back(n);
      return;
    }
    discounts_[k] = numerator / denominator;
  }
}

double ModifiedKneserNey::smooth(const Continuations& seen, float* probs) const {
  uint64_t total = 0;
  double discounted = 0;
  for (const uint64_t count : seen.counts) {
    total += count;
    discounted += discount(count);
  }
  const double scale = 1.0 / total;
  for (size_t i = 0; i < seen.counts.size(); ++i) {
    probs[i] = (seen.counts[i] - discount(seen.counts[i]) + discounted * seen.shorter[i]) * scale;
  }
  return discounted * scale;
}

}  // namespace nextgram
