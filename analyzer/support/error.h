#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace mi {

// Anything that ends a command. The message is a whole explanation for the user.
class Error : public std::runtime_error {
public:
    template <class... Values>
    explicit Error(fmt::format_string<Values...> message, Values&&... values)
        : std::runtime_error(fmt::format(message, std::forward<Values>(values)...)) {}
};

}  // namespace mi
