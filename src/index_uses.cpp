// What is built on an index's queries: checks for contamination, and the language model.
#include "index.h"
#include "nextgram/index/index_model.h"
#include "nextgram/index/overlap_scan.h"

namespace nextgram::glue {
namespace {

using namespace nextgram::index;

// For each text, (tokens, n-grams, n-grams found, covered, [(begin, end, [(id, offset), ...]),
// ...]).
py::list to_list(const std::vector<TextOverlap>& texts) {
  py::list results;
  for (const TextOverlap& text : texts) {
    py::list spans;
    for (const SharedSpan& span : text.spans)
      spans.append(py::make_tuple(span.tokens.begin, span.tokens.end, to_pairs(span.sources)));
    results.append(
        py::make_tuple(text.tokens, text.ngrams, text.ngrams_found, to_pairs(text.covered), spans));
  }
  return results;
}

void register_overlap(py::module_& module) {
  module.def("overlap", [](py::handle self, py::handle texts, size_t n, size_t spans,
                           size_t documents, Job& job) {
    QueryReader reader(self);
    reader.add_many(texts, job, Role::kDocument);
    return to_list(without_gil(
        [&] { return overlap(reader.index(), reader.patterns(), {n, spans, documents}, job); }));
  });
  py::class_<OverlapScan>(module, "OverlapScan")
      .def(py::init([](py::handle source, std::shared_ptr<Tokenizer> tokenizer, size_t n,
                       size_t spans, size_t documents, Job& job) {
        const Texts texts = Texts::many(source, nullptr);
        return without_gil([&] {
          return std::make_unique<OverlapScan>(texts.items(), tokenizer,
                                               OverlapOptions{n, spans, documents}, job);
        });
      }))
      .def_property_readonly("empty", &OverlapScan::empty)
      .def("begin_source", &OverlapScan::begin_source)
      .def(
          "add",
          [](OverlapScan& self, const Texts& records, Job& job) {
            return self.add(records.items(), job);
          },
          WithoutGil())
      .def("add_indexed",
           [](OverlapScan& self, py::handle source, uint64_t records, Job& job) {
             QueryReader reader(source);
             const auto tokenizer = reader.tokenizer();
             without_gil([&] {
               self.add(reader.index(), *reader.content().lexicon, *tokenizer, records, job);
             });
           })
      .def("finish", [](OverlapScan& self, Job& job) {
        const auto results = without_gil([&] { return std::move(self).finish(job); });
        return py::make_tuple(to_list(results.within_documents), to_list(results.across_lines));
      });
}

std::vector<WordId> words_of(const IndexModel& model, const std::vector<int64_t>& ids) {
  std::vector<WordId> words;
  for (const int64_t id : ids) words.push_back(checked_id(id, model.vocabulary().size()));
  return words;
}

py::tuple shorten(const IndexModel& model, std::vector<WordId> words) {
  words.erase(words.begin(), words.end() - model.context_length(words));
  if (!words.empty() && words[0] == kEnd) words[0] = kBegin;
  return py::cast(words);
}

void register_model(py::module_& module) {
  py::class_<IndexModel, Scorer, std::shared_ptr<IndexModel>>(module, "IndexScorer")
      .def(py::init([](py::handle source, std::shared_ptr<Lexicon> lexicon, size_t max_context) {
        return std::make_shared<IndexModel>(QueryReader(source).content().index, std::move(lexicon),
                                            max_context);
      }))
      .def("shorten",
           [](const IndexModel& self, const std::vector<int64_t>& context) {
             return shorten(self, words_of(self, context));
           })
      .def("advance",
           [](const IndexModel& self, const std::vector<int64_t>& context, py::handle token) {
             std::vector<WordId> words = words_of(self, context);
             const WordId typed = word_of(token, self.vocabulary());
             const WordId word = typed == kBegin ? kUnknown : typed;
             const float log10_prob = self.score_word(words, word);
             words.push_back(word);
             return py::make_tuple(log10_prob, shorten(self, std::move(words)));
           })
      .def("next_log10_probs", [](const IndexModel& self, const std::vector<int64_t>& context) {
        const std::vector<WordId> words = words_of(self, context);
        py::array_t<float> row(self.vocabulary().size());
        float* const out = row.mutable_data();
        without_gil([&] { self.next_log10_probs(words, out); });
        return row;
      });
}

}  // namespace

void register_index_uses(py::module_& module) {
  register_overlap(module);
  register_model(module);
}

}  // namespace nextgram::glue
