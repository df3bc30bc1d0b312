#pragma once

#include "glue.h"
#include "nextgram/formats/model_file.h"

namespace nextgram::glue {

py::object make_state(const ModelFile& file, std::span<const StateEntry> entries);

// Throws unless `state` is a State of this model.
std::span<const StateEntry> entries_of(const ModelFile& file, py::handle state);

// Adds `start` and `advance` to the class of ModelFile.
void add_state_methods(py::handle model_file_type);

}  // namespace nextgram::glue
