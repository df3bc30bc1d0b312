#include "nextgram/index/overlap_scan.h"

#include "nextgram/index/shard_writer.h"

namespace nextgram::index {
namespace {

constexpr size_t kSymbolsPerTask = size_t{1} << 14;
constexpr size_t kSymbolsPerBlock = size_t{1} << 19;

Index index_of(const Patterns& texts, Job& job) {
  Buffer<Symbol> symbols;
  symbols.push_back(kSeparator);
  for (size_t i = 0; i < texts.size(); ++i) {
    symbols.append(texts[i]);
    symbols.push_back(kSeparator);
  }
  return Index({make_shard(ShardText(std::move(symbols)), job)});
}

size_t longest_ngram(const Patterns& texts, size_t n) {
  size_t longest = 1;
  for (size_t i = 0; i < texts.size(); ++i) longest = std::max(longest, texts[i].size());
  return std::min(longest, n);
}

}  // namespace

OverlapScan::OverlapScan(std::span<const Text> texts, std::shared_ptr<const Tokenizer> tokenizer,
                         OverlapOptions options, Job& job)
    : tokenizer_(std::move(tokenizer)),
      texts_(learn_texts(texts, *tokenizer_, vocabulary_, job)),
      reach_(longest_ngram(texts_, options.n) - 1),
      filter_(texts_, options.n),
      index_(index_of(texts_, job)),
      within_documents_(options, vocabulary_.view().size()),
      across_lines_(options, vocabulary_.view().size()) {}

void OverlapScan::begin_source(bool has_lines) {
  has_lines_ = has_lines;
  tail_.clear();
}

std::vector<uint64_t> OverlapScan::add(std::span<const Text> texts, Job& job) {
  refuse_ids(texts);
  Patterns records = std::exchange(tail_, {});
  const size_t first_new = records.size();
  const uint64_t first_id = std::exchange(next_id_, next_id_ + texts.size()) - first_new;
  read_texts(texts, *tokenizer_, Lexicon(vocabulary_.view()), Role::kDocument, job, records);
  empty_ &= records.symbols().empty();

  const std::vector<size_t> cuts = records.cut(kSymbolsPerTask, first_new);
  std::vector<std::vector<Interval>> within(cuts.size() - 1), across(cuts.size() - 1);
  PerWorker<Buffer<uint64_t>> scratch(job);
  job.for_each(within.size(), [&](size_t task, unsigned worker) {
    std::vector<Interval> documents;
    for (size_t i = cuts[task]; i < cuts[task + 1]; ++i) {
      documents.push_back({records.offset(i), records.offset(i + 1)});
    }
    within[task] = find_passages(records.symbols(), documents, scratch[worker]);
    if (!has_lines_) return;
    const size_t begin = documents.front().begin;
    const Interval running{begin - std::min(begin, reach_), documents.back().end};
    across[task] = find_passages(records.symbols(), {&running, 1}, scratch[worker]);
  });

  std::vector<uint64_t> ids;
  const auto keep = [&](std::span<const Interval> passages, Excerpts& excerpts) {
    for (const Interval passage : passages) {
      const size_t record = records.pattern_at(passage.begin);
      const SharedSpan::Source source{first_id + record, passage.begin - records.offset(record)};
      if (excerpts.add(records.symbols().subspan(passage.begin, passage.size()), source)) {
        ids.push_back(source.id);
      }
    }
  };
  for (size_t task = 0; task < within.size(); ++task, job.check()) {
    keep(within[task], within_documents_);
    keep(across[task], across_lines_);
  }
  if (has_lines_) keep_tail(records);
  return ids;
}

void OverlapScan::keep_tail(const Patterns& records) {
  const size_t end = records.symbols().size();
  for (size_t i = records.pattern_at(end - std::min(end, reach_)); i < records.size(); ++i) {
    tail_.add(records[i]);
  }
}

std::vector<Interval> OverlapScan::find_passages(Pattern symbols, std::span<const Interval> parts,
                                                 Buffer<uint64_t>& scratch) const {
  Patterns candidates;
  std::vector<size_t> starts;
  for (const Interval part : parts) {
    for (const Interval candidate :
         filter_.candidates(symbols.subspan(part.begin, part.size()), scratch)) {
      starts.push_back(part.begin + candidate.begin);
      candidates.add(symbols.subspan(starts.back(), candidate.size()));
    }
  }
  Job alone;
  const Buffer<Match> matches = find_matches(index_, candidates, SIZE_MAX, alone);
  std::vector<Interval> passages;
  for (size_t i = 0; i < candidates.size(); ++i) {
    for_each_maximal({&matches[candidates.offset(i)], candidates[i].size()}, filter_.narrowest(),
                     [&](Interval shared) {
                       passages.push_back({starts[i] + shared.begin, starts[i] + shared.end});
                     });
  }
  return passages;
}

void OverlapScan::add(const Index& index, const Lexicon& lexicon, const Tokenizer& tokenizer,
                      uint64_t records, Job& job) {
  for (const uint64_t end = std::min(next_id_ + records, index.record_count()); next_id_ < end;) {
    const Patterns stored = index.read_records(next_id_, end, kSymbolsPerBlock);
    const std::vector<size_t> cuts = stored.cut(kSymbolsPerTask);
    std::vector<std::string> joined(cuts.size() - 1);
    std::vector<Text> texts(stored.size());
    job.for_each(joined.size(), [&](size_t task, unsigned) {
      std::vector<std::string_view> tokens;
      std::vector<size_t> ends;
      for (size_t i = cuts[task]; i < cuts[task + 1]; ++i) {
        tokens.clear();
        for (const Symbol symbol : stored[i]) {
          tokens.push_back(lexicon.vocabulary()[lexicon.word_of(symbol)]);
        }
        tokenizer.join(tokens, joined[task]);
        ends.push_back(joined[task].size());
      }
      for (size_t i = 0, begin = 0; i < ends.size(); begin = ends[i++]) {
        texts[cuts[task] + i] = std::string_view(joined[task]).substr(begin, ends[i] - begin);
      }
    });
    add(texts, job);
  }
}

OverlapScan::Results OverlapScan::finish(Job& job) && {
  return {std::move(within_documents_).overlap(texts_, job),
          std::move(across_lines_).overlap(texts_, job)};
}

}  // namespace nextgram::index
