// Compiles toml++'s functions from its headers, since Debian has only a shared library of them.
#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
