#include "nextgram/text/floats.h"

#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace nextgram {

#ifdef __cpp_lib_to_chars

float parse_float(std::string_view text) {
  const char* const begin = text.data() + text.starts_with('+');
  const char* const end = text.data() + text.size();
  float value = 0;
  auto result = std::from_chars(begin, end, value);
  if (result.ec == std::errc::result_out_of_range) {
    double wide = 0;
    result = std::from_chars(begin, end, wide);
    value = std::abs(wide) < 1 ? 0 : std::copysign(INFINITY, wide);
  }
  return result.ec == std::errc() && result.ptr == end ? value : NAN;
}

#else

// libc++ has no from_chars for floats before macOS 26.
float parse_float(std::string_view text) {
  static const locale_t kClassic = newlocale(LC_ALL_MASK, "C", nullptr);
  // strtof alone would also take hexadecimal, and white space.
  if (text.empty() || text.find_first_of("xX \t\n\v\f\r") != text.npos) return NAN;
  const std::string terminated(text);
  char* end;
  const float value = strtof_l(terminated.c_str(), &end, kClassic);
  return end == terminated.c_str() + terminated.size() ? value : NAN;
}

#endif

}  // namespace nextgram
