#include "nextgram/text/rewriting_tokenizer.h"

#include "nextgram/base/simd.h"
#include "nextgram/text/white_space_tokenizer.h"

namespace nextgram {
namespace {

// The runs without white space that hold a byte which the rewriter must see. `text` is padded, and
// ends with white space.
std::vector<TextSpan> find_hard_runs(std::string_view text, bool with_apostrophes) {
  std::vector<TextSpan> runs;
  simd::vectorised([&](auto isa) {
    for (size_t at = 0; at < text.size();) {
      uint64_t hard = isa.bytes_between(&text[at], 0x80, 0xFF);
      if (with_apostrophes) hard |= isa.bytes_between(&text[at], '\'', '\'');
      at += std::countr_zero(hard);
      if (!hard || at >= text.size()) continue;
      size_t begin = at;
      while (begin > 0 && !is_white_space(text[begin - 1])) --begin;
      while (!is_white_space(text[at])) ++at;
      runs.push_back({begin, at});
    }
  });
  return runs;
}

void lower_ascii(std::span<char> text) {
  for (char& byte : text) byte += static_cast<uint8_t>(byte - 'A') < 26 ? 'a' - 'A' : 0;
}

// Texts after rewriting, joined.
struct Rewritten {
  Buffer<char> bytes;
  std::vector<size_t> ends;  // of each text
  Buffer<TextSpan> origins;  // on request: for each byte, its place in the text that it came from
};

// `joined` has the texts, each followed by \n, and `runs` lie in it.
Rewritten replace_runs(std::span<const std::string_view> texts, std::string_view joined,
                       std::span<const TextSpan> runs, const Rewriter& rewriter,
                       bool with_origins) {
  std::string hard;
  for (const auto [begin, end] : runs) hard.append(joined, begin, end - begin) += '\n';
  const std::string changed = runs.empty() ? "" : rewriter.rewrite(hard);
  std::vector<TextSpan> origins;
  if (with_origins && !runs.empty()) origins = rewriter.origins(hard);

  Rewritten out;
  out.bytes.reserve(joined.size() + changed.size());
  size_t start = 0, at = 0, hard_at = 0, changed_at = 0;
  const auto copy_until = [&](size_t end) {
    out.bytes.append(joined.substr(at, end - at));
    for (; with_origins && at < end; ++at) out.origins.push_back({at - start, at - start + 1});
    at = end;
  };
  auto run = runs.begin();
  for (const std::string_view text : texts) {
    for (; run != runs.end() && run->begin < start + text.size(); ++run) {
      copy_until(run->begin);
      const size_t changed_end = changed.find('\n', changed_at);
      out.bytes.append(std::string_view(changed).substr(changed_at, changed_end - changed_at));
      for (size_t i = changed_at; with_origins && i < changed_end; ++i) {
        const size_t shift = at - start - hard_at;
        out.origins.push_back({origins.at(i).begin + shift, origins.at(i).end + shift});
      }
      changed_at = changed_end + 1;
      hard_at += run->end - run->begin + 1;
      at = run->end;
    }
    copy_until(start + text.size());
    out.ends.push_back(out.bytes.size());
    start = ++at;
  }
  return out;
}

}  // namespace

void RewritingTokenizer::split(std::span<const std::string_view> texts, bool with_spans,
                               Tokens& tokens) const {
  Buffer<char> copy;
  copy.reserve(separated_bytes(texts) + kTextPadding);
  for (const std::string_view text : texts) {
    copy.append(text);
    copy.push_back('\n');
  }
  if (ascii_.lowers) lower_ascii(copy);
  const std::string_view joined(copy.data(), copy.size());
  const Rewritten rewritten = replace_runs(
      texts, joined, find_hard_runs(joined, ascii_.changes_apostrophes), *rewriter_, with_spans);

  std::vector<std::string_view> views;
  for (size_t begin = 0; const size_t end : rewritten.ends) {
    views.emplace_back(rewritten.bytes.data() + begin, end - begin);
    begin = end;
  }
  inner_->split(views, with_spans, tokens);

  for (size_t i = 0, item = 0; with_spans && i < texts.size(); ++i) {
    const TextSpan* const origins = rewritten.origins.data() + (i ? rewritten.ends[i - 1] : 0);
    for (; item < tokens.ends[i]; ++item) {
      TextSpan& span = tokens.spans[item];
      const size_t begin =
          span.begin < views[i].size() ? origins[span.begin].begin : texts[i].size();
      span = {begin, span.end > span.begin ? origins[span.end - 1].end : begin};
    }
  }
}

}  // namespace nextgram
