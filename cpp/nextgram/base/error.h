#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace nextgram {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

// Users' text as a message shows it: in quotes, and cut short when long.
inline std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  return concat('"', text.substr(0, kLongest), text.size() > kLongest ? "...\"" : "\"");
}

// A failure that the user can act on. The message gives the cause and, if there is one, the remedy.
class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(const Parts&... parts) : std::runtime_error(concat(parts...)) {}
};

// An argument or a corpus that cannot be used.
struct InputError : Error {
  using Error::Error;
};

// An argument of the wrong type.
struct InputTypeError : Error {
  using Error::Error;
};

// A stored model or index that is damaged, or is something else.
struct FormatError : Error {
  using Error::Error;
};

// The operating system refused a file operation.
struct FileError : Error {
  using Error::Error;
};

}  // namespace nextgram
