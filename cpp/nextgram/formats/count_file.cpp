#include "nextgram/formats/count_file.h"

#include "nextgram/formats/size_section.h"
#include "nextgram/formats/vocabulary_sections.h"

namespace nextgram {
namespace {

constexpr size_t kItemsPerWrite = size_t{1} << 18;

template <class Item>
void write_items(const Column& column, ContainerWriter& writer, Job& job) {
  Buffer<Item> items;
  for (size_t begin = 0; begin < column.size(); begin += kItemsPerWrite) {
    job.check();
    items.resize(std::min(kItemsPerWrite, column.size() - begin));
    for (size_t i = 0; i < items.size(); ++i) items[i] = static_cast<Item>(column[begin + i]);
    writer.write(bytes_of(items));
  }
}

// The width follows from the values alone, so that equal tables give equal files.
void write_column(const std::string& name, const Column& column, ContainerWriter& writer,
                  Job& job) {
  writer.begin_section(name);
  uint64_t largest = 0;
  for (size_t i = 0; i < column.size(); ++i) largest = std::max(largest, column[i]);
  largest > Column::narrow_limit ? write_items<uint64_t>(column, writer, job)
                                 : write_items<uint32_t>(column, writer, job);
}

template <class Item>
Column column_of(std::span<const Item> items) {
  Column column(items.size(), std::numeric_limits<Item>::max());
  for (size_t i = 0; i < items.size(); ++i) column.set(i, items[i]);
  return column;
}

Column read_column(Bytes bytes, size_t size) {
  if (bytes.size() == size * sizeof(uint32_t)) return column_of(view_as<uint32_t>(bytes));
  if (bytes.size() == size * sizeof(uint64_t)) return column_of(view_as<uint64_t>(bytes));
  fail_as_inconsistent();
}

// Each context's continuations must follow those of the one before, and be rising ids.
void check_children(const NgramTrie& trie, unsigned n) {
  const NodeRange all = trie.children(n, {0, trie.size(n)});
  if (all.begin != 0 || all.end != trie.size(n + 1)) fail_as_inconsistent();
  for (NodeIndex context = 0; context < trie.size(n); ++context) {
    const auto [begin, end] = trie.children(n, context);
    if (begin > end || end > all.end) fail_as_inconsistent();
    for (NodeIndex child = begin; child < end; ++child) {
      const uint64_t limit = child + 1 < end ? trie.words[n + 1][child + 1] : trie.size(1);
      if (trie.words[n + 1][child] >= limit) fail_as_inconsistent();
    }
  }
}

// A copy that is checked, and does not keep the file alive.
Vocabulary copy_of(const Vocabulary& stored) {
  VocabularyBuilder words(stored.size());
  for (WordId word = 0; word < stored.size(); ++word) {
    if (words.add(stored[word]) != word) fail_as_inconsistent();
  }
  return std::move(words).finish();
}

}  // namespace

void write_count_file(const CountTable& table, std::string_view tokenizer, const ByteSink& sink,
                      Job& job) {
  const NgramTrie& trie = *table.trie;
  ContainerWriter writer(kCountFileKind, sink);
  writer.section("sizes", bytes_of(trie.sizes()));
  writer.section("tokenizer", bytes_of(tokenizer));
  write_vocabulary(table.vocabulary, writer);
  for (unsigned n = 1; n <= trie.order(); ++n) {
    if (n > 1) writer.section(concat("words.", n), bytes_of(trie.words[n]));
    if (n < trie.order()) write_column(concat("children.", n), trie.first_child[n], writer, job);
    write_column(concat("counts.", n), table.counts[n], writer, job);
  }
  writer.finish();
}

CountFile read_count_file(Image image, Job& job) {
  const Container file(std::move(image));
  if (file.kind() != kCountFileKind) {
    throw FormatError("the file holds ", excerpt(file.kind()), ", not counts; open it with load");
  }
  file.verify(job);
  const std::string tokenizer(chars_of(file.section("tokenizer")));
  const Vocabulary vocabulary = copy_of(read_vocabulary(file));
  const ByOrder<uint64_t> sizes = read_sizes(file, vocabulary);
  const auto trie = std::make_shared<NgramTrie>(sizes);
  ByOrder<Column> counts(sizes.order());
  job.stage("reading counts");
  job.for_each(sizes.order(), [&](size_t task, unsigned) {
    const unsigned n = task + 1;
    counts[n] = read_column(file.section(concat("counts.", n)), sizes[n]);
    if (n == sizes.order()) return;
    trie->first_child[n] = read_column(file.section(concat("children.", n)), sizes[n] + 1);
    const auto words = view_as<WordId>(file.section(concat("words.", n + 1)));
    if (words.size() != sizes[n + 1]) fail_as_inconsistent();
    std::ranges::copy(words, trie->words[n + 1].data());
    check_children(*trie, n);
  });
  return {{vocabulary, trie, std::move(counts)}, tokenizer};
}

}  // namespace nextgram
