// Writing and opening the files of an index.
#include "index.h"
#include "nextgram/index/catalog.h"
#include "nextgram/index/shard_input.h"

namespace nextgram::glue {
namespace {

using namespace nextgram::index;

// What is kept of each record beside its text; empty if there is nothing.
using Details = std::vector<std::string_view>;

// Returns visit(ids) for a flat, contiguous array of native integers. It runs without the GIL.
template <class Visit>
auto with_ids(const py::array& array, const Visit& visit) {
  const char kind = array.dtype().kind();
  if (array.ndim() != 1 || !(array.flags() & py::array::c_style) || (kind != 'i' && kind != 'u')) {
    throw InputTypeError("expected a contiguous array of integers");
  }
  const Bytes bytes(static_cast<const std::byte*>(array.data()), array.nbytes());
  const size_t width = array.itemsize();
  const py::gil_scoped_release released;
  const auto as = [&]<class Unsigned>(Unsigned) {
    return kind == 'u' ? visit(view_as<Unsigned>(bytes))
                       : visit(view_as<std::make_signed_t<Unsigned>>(bytes));
  };
  return width == 8 ? as(uint64_t{}) : with_item_type(width, as);
}

// The same for any block size, so that it can be taken up to any record.
uint64_t digest(uint64_t hash, const Texts& texts, size_t begin, size_t end) {
  const auto absorb = [&](Bytes bytes) {
    hash = checksum(bytes_of(std::array{hash, checksum(bytes)}));
  };
  for (size_t i = begin; i < std::min(end, texts.items().size()); ++i) {
    if (const auto* tokens = std::get_if<TokenList>(&texts.items()[i])) {
      for (const std::string_view token : *tokens) absorb(bytes_of(token));
      absorb({});
    } else if (const auto* text = std::get_if<std::string_view>(&texts.items()[i])) {
      absorb(bytes_of(*text));
    }
  }
  return hash;
}

std::pair<Symbol, uint64_t> survey_ids(const py::array& array, int64_t separator) {
  return with_ids(array, [&](auto ids) {
    return std::pair(largest_symbol(ids, IdCoding(separator)), checksum(bytes_of(ids)));
  });
}

void copy_array(ShardText& text, const py::array& array, int64_t separator, size_t position) {
  if (position + array.size() > text.size()) throw InputError("the ids do not fit");
  with_ids(array, [&](auto ids) { copy_ids(ids, IdCoding(separator), text, position); });
}

void write_text(ShardText& text, py::handle write, Job& job) {
  write_shard(std::exchange(text, ShardText(1, kSeparator)), {}, sink_of(write), job);
}

size_t fill(PendingShard& shard, const Patterns& records, const Details& details, size_t first,
            size_t symbols, size_t memory) {
  return shard.fill(records, details, first, {symbols, memory});
}

void write_pending(PendingShard& shard, py::handle write, Job& job) {
  shard.write(sink_of(write), job);
}

Lexicon lexicon_with_ids(const Vocabulary& vocabulary, const std::vector<int64_t>& ids,
                         int64_t separator) {
  return Lexicon::with_ids(vocabulary, ids, IdCoding(separator));
}

Patterns read_documents(const Lexicon& lexicon, const Texts& texts, const Tokenizer& tokenizer,
                        Job& job) {
  refuse_ids(texts.items());
  Patterns documents;
  read_texts(texts.items(), tokenizer, lexicon, Role::kDocument, job, documents);
  return documents;
}

Patterns learn_documents(VocabularyBuilder& words, const Texts& texts, const Tokenizer& tokenizer,
                         Job& job) {
  return learn_texts(texts.items(), tokenizer, words, job);
}

VocabularyBuilder first_words(const Vocabulary& vocabulary, size_t count) {
  count = std::min(count, vocabulary.size());
  VocabularyBuilder words(count);
  for (WordId word = 0; word < count; ++word) words.add(vocabulary[word]);
  return words;
}

Lexicon snapshot(const VocabularyBuilder& words) {
  return Lexicon(first_words(words.view(), SIZE_MAX).finish());
}

size_t bytes_held(const VocabularyBuilder& words) {
  const Vocabulary::Arrays& arrays = words.view().arrays();
  return arrays.text.size() + arrays.starts.size_bytes() + arrays.slots.size_bytes();
}

void save_catalog(const Lexicon* lexicon, std::string_view tokenizer, std::string_view sources,
                  py::handle write) {
  write_catalog(lexicon, tokenizer, sources, sink_of(write));
}

// A class with what shards and catalogs have in common.
template <class File>
auto register_file(py::module_& module, const char* name) {
  return py::class_<File, std::shared_ptr<File>>(module, name)
      .def(py::init([](int descriptor) { return std::make_shared<File>(Image::map(descriptor)); }))
      .def_property_readonly("fingerprint",
                             [](const File& self) { return self.file().fingerprint(); })
      .def_property_readonly("nbytes",
                             [](const File& self) { return self.file().image().bytes.size(); })
      .def("verify", [](const File& self, Job& job) { self.file().verify(job); }, WithoutGil());
}

}  // namespace

void register_index_files(py::module_& module) {
  register_file<Shard>(module, "Shard")
      .def_property_readonly("records", &Shard::record_count)
      .def_property_readonly("documents", &Shard::document_count)
      .def_property_readonly("tokens", &Shard::token_count)
      .def_property_readonly("largest_symbol", &Shard::largest_symbol);
  register_file<Catalog>(module, "Catalog")
      .def_property_readonly("lexicon", &Catalog::lexicon)
      .def_property_readonly("tokenizer",
                             [](const Catalog& self) { return py::bytes(self.tokenizer()); })
      .def_property_readonly("sources",
                             [](const Catalog& self) { return py::bytes(self.sources()); });
  module.def("write_catalog", &save_catalog);

  py::class_<Patterns>(module, "Patterns");
  py::class_<Lexicon, std::shared_ptr<Lexicon>>(module, "Lexicon")
      .def(py::init(&lexicon_with_ids))
      .def_property_readonly("vocab", &Lexicon::vocabulary, py::return_value_policy::copy)
      .def_property_readonly("largest_symbol", &Lexicon::largest_symbol)
      .def_property_readonly("is_learned", &Lexicon::is_learned)
      .def("read", &read_documents, WithoutGil());
  py::class_<VocabularyBuilder>(module, "GrowingLexicon")
      .def(py::init(&first_words))
      .def_property_readonly("nbytes", &bytes_held)
      .def("read", &learn_documents, WithoutGil())
      .def("snapshot", &snapshot, WithoutGil());

  module.def("digest_texts", &digest, WithoutGil());
  py::class_<PendingShard>(module, "PendingShard")
      .def(py::init())
      .def_property_readonly("has_documents", &PendingShard::has_documents)
      .def("fill", &fill, WithoutGil())
      .def("write", &write_pending, WithoutGil());

  module.def("memory_to_write", &memory_to_write);
  module.def("survey_ids", &survey_ids);
  py::class_<ShardText>(module, "ShardText")
      .def(py::init<size_t, Symbol>())
      .def("copy_ids", &copy_array)
      .def("write", &write_text, WithoutGil());
}

}  // namespace nextgram::glue
