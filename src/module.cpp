#include "glue.h"

PYBIND11_MODULE(_core, module) {
  using namespace nextgram::glue;
  module.doc() = "The engine behind nextgram. Private: use the nextgram package.";
  register_base(module);
  register_vocabulary(module);
  register_text(module);
  register_scoring(module);
  register_states(module);
  register_ngram(module);
  register_counts(module);
  register_estimation(module);
  register_decoding(module);
  register_prediction(module);
  register_mixing(module);
  register_kernels(module);
  register_index(module);
}
