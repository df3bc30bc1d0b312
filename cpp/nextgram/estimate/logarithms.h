#pragma once

#include <cmath>
#include <numbers>

namespace nextgram {

// Several times faster than std::log10, and the same to a float's precision.
inline float log10_of(double value) {
  return static_cast<float>(std::log(value) * std::numbers::log10e);
}

inline double from_log10(float value) { return std::exp(value * std::numbers::ln10); }

}  // namespace nextgram
