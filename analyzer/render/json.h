// Each answer as one JSON document, with exact bytes and whole names.
#pragma once

#include "process/store.h"
#include "queries/answers.h"

namespace mi {

// For each answer in queries/answers.h.
template <class Answer>
std::string json_text(const Answer& answer, const Caveats& caveats);

std::string json_text(const Listing& listing);
std::string json_text(const Pruned& pruned);

}  // namespace mi
