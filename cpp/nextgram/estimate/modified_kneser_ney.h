#pragma once

#include <array>
#include <vector>

#include "nextgram/estimate/smoother.h"

namespace nextgram {

// Interpolated modified Kneser-Ney smoothing (Chen and Goodman 1998), as KenLM's lmplz has it:
//
//   p(w | c) = (a(cw) - D(a(cw))) / Z + gamma(c) p(w | shorter c)
//   gamma(c) = sum over w of D(a(cw)) / Z,    Z = sum over w of a(cw)
class ModifiedKneserNey final : public Smoother {
 public:
  bool uses_adjusted_counts() const override { return true; }
  void prepare(unsigned n, const Column& counts) override;
  double smooth(const Continuations& seen, float* probs) const override;

  // The orders whose counts gave no usable discounts.
  const std::vector<unsigned>& fallback_orders() const { return fallback_orders_; }

 private:
  double discount(uint64_t count) const { return discounts_[std::min<uint64_t>(count, 3)]; }

  std::array<double, 4> discounts_{};
  std::vector<unsigned> fallback_orders_;
};

}  // namespace nextgram
