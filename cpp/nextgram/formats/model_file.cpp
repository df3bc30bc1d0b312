#include "nextgram/formats/model_file.h"

#include "nextgram/base/error.h"
#include "nextgram/formats/vocabulary_sections.h"
#include "nextgram/model/hashed_trie.h"
#include "nextgram/model/stored_model.h"

namespace nextgram {
namespace {

[[noreturn]] void fail() {
  throw FormatError("the file is damaged (its sections disagree); copy or build it again");
}

ByOrder<uint64_t> read_sizes(const Container& file, const Vocabulary& vocabulary) {
  const auto sizes = view_as<uint64_t>(file.verified_section("sizes"));
  if (sizes.empty() || sizes.size() > kMaxOrder || sizes[0] != vocabulary.size()) fail();
  // No store has more n-grams than bytes, which bounds what a reader may allocate.
  uint64_t room = file.image().bytes.size();
  for (const uint64_t size : sizes) {
    if (size > room) fail();
    room -= size;
  }
  return {sizes.begin(), sizes.end()};
}

std::shared_ptr<const BackoffModel> open_hashed_trie(const Container& file) {
  const Vocabulary vocabulary = read_vocabulary(file);
  const ByOrder<uint64_t> sizes = read_sizes(file, vocabulary);
  const auto unigrams = view_as<Node>(file.section("unigrams"));
  const Bytes blocks = file.section("blocks");
  if (unigrams.size() != vocabulary.size() || blocks.size() < HashedTrie::kPadding) fail();
  return std::make_shared<StoredModel<HashedTrie>>(HashedTrie(unigrams, blocks, sizes.order()),
                                                   vocabulary, sizes);
}

}  // namespace

void write_model(const BackoffTable& table, ModelNotes notes, const ByteSink& sink, Job& job) {
  ContainerWriter writer(HashedTrie::kName, sink);
  writer.section("sizes", bytes_of(table.trie->sizes()));
  writer.section("about", bytes_of(notes.about));
  writer.section("tokenizer", bytes_of(notes.tokenizer));
  write_vocabulary(table.vocabulary, writer);
  writer.begin_section("blocks");
  const auto unigrams = build_hashed_trie(table, [&](Bytes bytes) { writer.write(bytes); }, job);
  writer.section("unigrams", bytes_of(unigrams));
  writer.finish();
}

ModelFile::ModelFile(Image image) : container_(std::move(image)) {
  if (container_.kind() != HashedTrie::kName) {
    throw FormatError("the file holds ", excerpt(container_.kind()),
                      ", which is not an n-gram model that this nextgram reads");
  }
  notes_ = {chars_of(container_.verified_section("about")),
            chars_of(container_.verified_section("tokenizer"))};
  model_ = open_hashed_trie(container_);
}

}  // namespace nextgram
