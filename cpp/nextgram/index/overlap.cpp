#include "nextgram/index/overlap.h"

namespace nextgram::index {
namespace {

TextOverlap measure(std::span<const Match> matches, OverlapOptions options) {
  if (matches.empty()) return {};
  const size_t n = std::min(options.n, matches.size());
  TextOverlap text;
  text.tokens = matches.size();
  text.ngrams = matches.size() - n + 1;
  text.ngrams_found =
      std::ranges::count_if(matches, [&](Match match) { return match.length >= n; });

  std::vector<Interval> spans;
  for_each_maximal(matches, n, [&](Interval span) {
    spans.push_back(span);
    if (text.covered.empty() || text.covered.back().end < span.begin) text.covered.push_back(span);
    text.covered.back().end = span.end;
  });
  std::ranges::stable_sort(spans, std::greater(), &Interval::size);
  spans.resize(std::min(spans.size(), options.spans));
  for (const Interval span : spans) text.spans.push_back({span, {}});
  return text;
}

}  // namespace

std::vector<TextOverlap> overlap(const Index& index, const Patterns& texts, OverlapOptions options,
                                 Job& job) {
  const Buffer<Match> matches = find_matches(index, texts, SIZE_MAX, job);
  std::vector<TextOverlap> results;
  std::vector<Pattern> phrases;
  std::vector<Query> queries;
  for (size_t i = 0; i < texts.size(); ++i) {
    results.push_back(measure({matches.data() + texts.offset(i), texts[i].size()}, options));
    for (const SharedSpan& span : results.back().spans) {
      queries.push_back({{phrases.size()}});
      phrases.push_back(texts[i].subspan(span.tokens.begin, span.tokens.size()));
    }
  }

  const auto found = search(index, phrases, queries, {options.documents, 1}, job);
  auto hits = found.begin();
  for (TextOverlap& result : results) {
    for (SharedSpan& span : result.spans) {
      for (const Hit& hit : *hits++) {
        for (const Interval place : hit.places) span.sources.push_back({hit.id, place.begin});
      }
    }
  }
  return results;
}

}  // namespace nextgram::index
