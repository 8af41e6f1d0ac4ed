// Recognises "plumbing": code that only passes an allocation on, so that its caller is the site to report.
#pragma once

#include <string_view>

namespace mi {

// The C and C++ run-time libraries, the loader and allocator libraries.
bool is_runtime_module(std::string_view path);

// A library of containers. Its functions without a name are plumbing.
bool is_container_module(std::string_view path);

// A header of the C or C++ library, of Qt's core or of GLib, a file of Rust's, or one that protoc has
// written.
bool is_library_source(std::string_view path);

// A function of the standard library, an allocator, or a wrapper around one.
bool is_plumbing_function(std::string_view name);

}  // namespace mi
