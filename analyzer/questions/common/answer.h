// Each question declares write_text() and json_of() for its answer. These forward declarations are all it
// needs for that, so the code that computes an answer does not have to compile the JSON library.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace mi {

class Screen;
struct Context;
using Json = nlohmann::ordered_json;

}  // namespace mi
