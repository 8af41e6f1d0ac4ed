// `mi list` and `mi prune`.
#pragma once

#include "capture/store.h"
#include "questions/common/answer.h"

namespace mi {

void write_text(const Listing& listing, Screen& screen);
Json json_of(const Listing& listing);

void write_text(const Pruned& pruned, Screen& screen);
Json json_of(const Pruned& pruned);

}  // namespace mi
