#pragma once

#include "queries/past.h"
#include "render/json_fields.h"

namespace mi {

void add(const Past& past, Fields& fields);

}  // namespace mi
