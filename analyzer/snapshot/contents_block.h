#pragma once

#include <pugixml.hpp>

#include "snapshot/memory_image.h"

namespace mi {

StoredBytes parse_contents(pugi::xml_node block);

}  // namespace mi
