#pragma once

#include "glue.h"

namespace nextgram::glue {

void register_filtering(py::module_& module);

}  // namespace nextgram::glue
