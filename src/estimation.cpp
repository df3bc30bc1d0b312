#include "glue.h"
#include "nextgram/estimate/estimator.h"
#include "nextgram/estimate/katz.h"
#include "nextgram/estimate/kneser_ney.h"
#include "nextgram/estimate/laplace.h"
#include "nextgram/estimate/maximum_likelihood.h"
#include "nextgram/estimate/modified_kneser_ney.h"
#include "nextgram/estimate/stupid_backoff.h"
#include "nextgram/estimate/witten_bell.h"

namespace nextgram::glue {
namespace {

template <class Kind, class... Parameters>
auto add_smoother(py::module_& module, const char* name) {
  return py::class_<Kind, Smoother>(module, name).def(py::init<Parameters...>());
}

void register_smoothers(py::module_& module) {
  py::class_<Smoother>(module, "Smoother")
      .def_property_readonly("fallback_orders", &Smoother::fallback_orders);
  add_smoother<MaximumLikelihood>(module, "MaximumLikelihood");
  add_smoother<Laplace, double>(module, "Laplace");
  add_smoother<WittenBell>(module, "WittenBell");
  add_smoother<AbsoluteDiscounting, std::optional<double>>(module, "AbsoluteDiscounting");
  add_smoother<Katz>(module, "Katz");
  add_smoother<KneserNey, std::optional<double>>(module, "KneserNey");
  add_smoother<ModifiedKneserNey, ModifiedKneserNey::Discounts>(module, "ModifiedKneserNey")
      .def_property_readonly("discounts", &ModifiedKneserNey::discounts);
  add_smoother<StupidBackoff, double>(module, "StupidBackoff");
}

}  // namespace

void register_estimation(py::module_& module) {
  module.attr("MAX_ORDER") = kMaxOrder;
  py::class_<CountTable>(module, "CountTable");
  module.def(
      "count",
      [](TokenStream& corpus, int64_t order, Job& job) {
        return count_ngrams(std::move(corpus), checked_order(order), job);
      },
      WithoutGil());
  register_smoothers(module);
  module.def("estimate", &estimate, WithoutGil());
}

}  // namespace nextgram::glue
