#pragma once

#include <variant>
#include <vector>

#include "nextgram/base/buffer.h"
#include "nextgram/text/word_id.h"

namespace nextgram {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

using TokenList = std::span<const std::string_view>;
using IdList = std::span<const WordId>;

// A view of one text: a string to tokenise, its tokens, or its ids.
using Text = std::variant<std::string_view, TokenList, IdList>;

// In bytes for a string, and otherwise in tokens.
inline size_t size_of(const Text& text) {
  return std::visit([](const auto& items) { return items.size(); }, text);
}

// Appends the lines of `block`. Only \n ends a line, and the last needs none. A line loses a final
// \r, and a leading byte-order mark, which joined files have on other lines than the first.
void split_lines(std::string_view block, Buffer<Text>& lines);

// Cuts texts into runs of roughly `run_tokens`, the tasks of a threaded loop. Returns the index
// that starts each run, then texts.size().
std::vector<size_t> cut_into_runs(std::span<const Text> texts, size_t run_tokens = 4096);

}  // namespace nextgram
