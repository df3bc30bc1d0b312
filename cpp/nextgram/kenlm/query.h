#pragma once

#include <string>

#include "nextgram/kenlm/literal_scorer.h"

namespace nextgram {

// Scores lines and prints what KenLM's `query` does, digit for digit.
class Query {
 public:
  struct Options {
    bool with_markers;
    bool prints_words;
    bool prints_sentences;
    bool signs_zero;  // KenLM's probing tables keep a flag in the sign, so they give 0 as -0
  };

  // `printed_ids` has the id to print for each of the model's. If empty, those are printed.
  Query(std::shared_ptr<const BackoffModel> model, Options options,
        std::vector<WordId> printed_ids);

  // Requires lines that are strings.
  void add(std::span<const Text> lines, const ByteSink& sink, Job& job);

  // Of all the lines so far.
  std::string summary() const;

 private:
  // What one task makes of its lines.
  struct Run {
    Buffer<std::string_view> lines;
    LiteralScorer scorer;
    Buffer<char> printed;
    Buffer<float> totals;
    Buffer<float> oov_log10_probs;
    uint64_t tokens = 0;
  };

  void score(std::span<const Text> lines, Run& run) const;
  void print_words(TokenList words, const ScoredText& scored, Buffer<char>& printed) const;

  std::shared_ptr<const BackoffModel> model_;
  Options options_;
  std::vector<WordId> printed_ids_;
  std::vector<Run> runs_;  // by worker
  double log10_prob_ = 0;
  double oov_log10_prob_ = 0;
  uint64_t tokens_ = 0;
  uint64_t oov_ = 0;
};

}  // namespace nextgram
