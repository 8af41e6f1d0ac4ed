#pragma once

#include <string_view>

#include "system/file.h"
#include "system/message.h"

namespace mi::control {

// Opens the directory at the absolute `path`, and creates what is missing of it. It does not follow a
// symbolic link that another user has put in a directory that others can write to.
system::File open_directory(std::string_view path, system::Message& failure);

}  // namespace mi::control
