#pragma once

#include "nextgram/count/sorted_rows.h"
#include "nextgram/model/backoff_table.h"

namespace nextgram {

// Thrown with the position of the later of two rows that hold one n-gram.
struct DuplicateRow {
  uint64_t position;
};

// The n-grams of a model in any order, on their way to a table. A row is its ids, its log10
// probability and, below the top order, its back-off.
class BackoffRows {
 public:
  explicit BackoffRows(unsigned order) : order_(order) {}

  uint64_t stride(unsigned n) const { return n + 1 + (n < order_); }

  // Makes room for rows of order n, and returns the position of the first. Those that a run does
  // not cover are ignored.
  uint64_t make_room(unsigned n, uint64_t count) {
    return ids_.extend(count * stride(n)) - ids_.data();
  }
  void add_run(RowRun run) { runs_.push_back(run); }

  // Threads may set different rows at once.
  void set(uint64_t position, std::span<const WordId> ngram, float prob, float backoff) {
    WordId* const values = set_words(position, ngram);
    values[0] = std::bit_cast<uint32_t>(prob == 0 ? -0.0f : prob);
    if (ngram.size() < order_) values[1] = std::bit_cast<uint32_t>(backoff);
  }

  void add(std::span<const WordId> ngram, float prob, float backoff) {
    set(add_empty_row(ngram.size()), ngram, prob, backoff);
  }

  // Every word needs a row as a 1-gram. Missing prefixes and suffixes go in with the probability
  // that backing off gives them and a back-off of 0, which changes no score.
  BackoffTable into_table(const Vocabulary& vocabulary, Job& job) &&;

 private:
  // A probability with no bit set marks an n-gram that has none yet; a real 0 is kept as -0.
  static bool is_unset(float prob) { return std::bit_cast<uint32_t>(prob) == 0; }

  WordId* set_words(uint64_t position, std::span<const WordId> ngram) {
    WordId* const end = std::ranges::copy(ngram, &ids_[position]).out;
    end[-1] |= kLastWordFlag;
    return end;
  }
  uint64_t add_empty_row(unsigned n);
  BackoffTable sorted_table(const Vocabulary& vocabulary, Job& job);
  bool fill_or_add_missing(BackoffTable& table, Job& job);
  void add_suffixes(const NgramCursor& ngram, unsigned n);

  unsigned order_;
  Buffer<WordId> ids_;
  std::vector<RowRun> runs_;
};

}  // namespace nextgram
