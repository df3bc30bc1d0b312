#include "nextgram/formats/arpa_writer.h"

#include <charconv>

#include "nextgram/formats/arpa_entries.h"

namespace nextgram {
namespace {

constexpr size_t kNgramsPerTask = 32768;
constexpr size_t kNumberBytes = 24;

void check_tokens(const Vocabulary& vocabulary) {
  for (WordId id = 0; id < vocabulary.size(); ++id) {
    const std::string_view token = vocabulary[id];
    if (token.empty() || token.find_first_of(kArpaSpace) != token.npos) {
      throw InputError("ARPA separates tokens with white space, so it cannot hold the token ",
                       excerpt(token), "; save the model as .ngm");
    }
  }
}

// Formats the lines of one range of n-grams.
class LineWriter {
 public:
  void write(const BackoffTable& table, unsigned n, NodeRange nodes) {
    text_.clear();
    NgramCursor cursor(*table.trie, n, nodes.begin);
    // Neighbours share their first words, which stay spelled in `words_`.
    size_t word_ends[kMaxOrder + 1] = {};
    for (NodeIndex node = nodes.begin; node < nodes.end; ++node) {
      prefetch_word(table, n, node, nodes.end - 1);
      const unsigned kept = node == nodes.begin ? 0 : cursor.move_to(node);
      words_.resize(word_ends[kept]);
      for (unsigned k = kept + 1; k <= n; ++k) {
        words_.push_back(k == 1 ? '\t' : ' ');
        words_.append(table.vocabulary[cursor.word(k)]);
        word_ends[k] = words_.size();
      }
      char* out = text_.extend(words_.size() + 2 * kNumberBytes);
      out = std::to_chars(out, out + kNumberBytes, table.probs[n][node]).ptr;
      out = std::ranges::copy(words_, out).out;
      if (n < table.order()) {
        *out++ = '\t';
        out = write_backoff(out, table.backoffs[n][node]);
      }
      *out++ = '\n';
      text_.resize(out - text_.data());
    }
  }

  Bytes bytes() const { return bytes_of(text_); }

 private:
  struct Spelled {
    uint32_t bits = 0;
    uint32_t size = 1;
    char text[16] = "0";
  };

  static void prefetch_word(const BackoffTable& table, unsigned n, NodeIndex node, NodeIndex last) {
    const auto ahead = [&](size_t steps) {
      return table.trie->words[n][std::min(node + steps, last)];
    };
    prefetch(&table.vocabulary.arrays().starts[ahead(8)]);
    prefetch(table.vocabulary[ahead(4)].data());
  }

  // Back-offs take few distinct values, so recent ones are kept as text.
  char* write_backoff(char* out, float backoff) {
    const auto bits = std::bit_cast<uint32_t>(backoff);
    Spelled& spelled = recent_[bits * 0x9E3779B1 >> 22];
    if (spelled.bits != bits) {
      spelled.bits = bits;
      spelled.size =
          std::to_chars(spelled.text, std::end(spelled.text), backoff).ptr - spelled.text;
    }
    store(out, spelled.text);
    return out + spelled.size;
  }

  Buffer<char> text_;
  Buffer<char> words_;
  Spelled recent_[1024];
};

}  // namespace

void write_arpa(const BackoffTable& table, const ByteSink& sink, Job& job) {
  check_tokens(table.vocabulary);
  job.stage("writing ARPA");
  std::string header = "\\data\\\n";
  for (unsigned n = 1; n <= table.order(); ++n) {
    header += concat("ngram ", n, '=', table.trie->size(n), '\n');
  }
  sink(bytes_of(header));

  PerWorker<LineWriter> writers(job);
  for (unsigned n = 1; n <= table.order(); ++n) {
    sink(bytes_of(concat("\n\\", n, "-grams:\n")));
    const uint64_t size = table.trie->size(n);
    job.for_each_in_order(
        divide_up(size, kNgramsPerTask),
        [&](size_t task, unsigned worker) {
          const NodeIndex begin = task * kNgramsPerTask;
          writers[worker].write(table, n, {begin, std::min(begin + kNgramsPerTask, size)});
        },
        [&](size_t, unsigned worker) { sink(writers[worker].bytes()); });
  }
  sink(bytes_of(std::string_view("\n\\end\\\n")));
}

}  // namespace nextgram
