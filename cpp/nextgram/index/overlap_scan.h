#pragma once

#include "nextgram/index/excerpts.h"
#include "nextgram/index/reading.h"
#include "nextgram/index/window_filter.h"

namespace nextgram::index {

// Gives the answers of `overlap` from one pass over a corpus. It indexes the texts instead, filters
// the corpus for what may match them, and keeps what does.
class OverlapScan {
 public:
  OverlapScan(std::span<const Text> texts, std::shared_ptr<const Tokenizer> tokenizer,
              OverlapOptions options, Job& job);

  // Starts a file. If its documents are lines of plain text, they are also read as running text,
  // in which a copy may be wrapped over several.
  void begin_source(bool has_lines);

  // Takes the next records. Returns the ids of documents that the result may name from now on.
  std::vector<uint64_t> add(std::span<const Text> records, Job& job);
  // Takes the next records from an index, whose tokens are put together again.
  void add(const Index& index, const Lexicon& lexicon, const Tokenizer& tokenizer, uint64_t records,
           Job& job);

  // Whether no record has had a token.
  bool empty() const { return empty_; }

  struct Results {
    std::vector<TextOverlap> within_documents;
    // What the running text holds. A source is the line that the shared passage starts in, and
    // its offset may run past that line's end.
    std::vector<TextOverlap> across_lines;
  };
  Results finish(Job& job) &&;

 private:
  // Each interval is a part of `symbols`. Returns what they share with the texts, likewise.
  std::vector<Interval> find_passages(Pattern symbols, std::span<const Interval> parts,
                                      Buffer<uint64_t>& scratch) const;
  // Keeps the lines that the next records' first n-grams may start in.
  void keep_tail(const Patterns& records);

  std::shared_ptr<const Tokenizer> tokenizer_;
  VocabularyBuilder vocabulary_;
  Patterns texts_;
  size_t reach_;  // how far before its last symbol an n-gram may start
  WindowFilter filter_;
  Index index_;
  Excerpts within_documents_, across_lines_;

  uint64_t next_id_ = 0;
  bool empty_ = true;
  bool has_lines_ = false;
  Patterns tail_;
};

}  // namespace nextgram::index
