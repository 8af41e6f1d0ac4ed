// Each question declares write_text and json_of for its answer. These names are all that the declarations
// need, so a query does not compile the JSON library.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace mi {

class Screen;
struct Context;
using Json = nlohmann::ordered_json;

}  // namespace mi
