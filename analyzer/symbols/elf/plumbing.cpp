#include "symbols/elf/plumbing.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "runtimes/runtime.h"
#include "support/text.h"

namespace mi {
namespace {

using Words = std::initializer_list<std::string_view>;

bool matches_any(Words patterns, std::string_view name) {
    return std::ranges::any_of(patterns, [name](auto pattern) { return matches_pattern(pattern, name); });
}

// Wrappers are named after what they wrap, with a project's prefix and a few usual suffixes: xmalloc,
// g_malloc0_n, ztrycalloc_usable, sqlite3DbMallocRawNN. A name that goes on, like malloc_node, says what
// it makes. So may one with plain "alloc" in it.
bool is_named_like_wrapper(std::string_view name) {
    std::string lower;
    for (const char letter : name) {
        if (letter == ':' || letter == '<') return false;
        if (letter != '_')
            lower += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    for (const std::string_view wrapped : {"malloc", "calloc", "realloc", "zalloc", "memalign",
                                           "alignedalloc", "strdup", "strndup", "memdup"}) {
        const size_t at = lower.rfind(wrapped);
        if (at == std::string::npos) continue;
        // In small_alloc, static_alloc and prealloc, the letters only happen to meet.
        const bool whole = wrapped == "alignedalloc" || name.find("_alloc") == std::string_view::npos;
        const bool other_word = wrapped == "realloc" && at > 0 && lower[at - 1] == 'p' &&
                                name.find("p_realloc") == std::string_view::npos;
        std::string_view rest = std::string_view(lower).substr(at + wrapped.size());
        for (size_t before = std::string::npos; rest.size() != before;) {
            before = rest.size();
            for (const std::string_view suffix :
                 {"usable",  "internal", "impl",   "array",  "zeroed", "zero", "raw",
                  "aligned", "ordie",    "orfree", "gently", "size",   "num",  "rt",
                  "64",      "0",        "2",      "n",      "x",      "z"}) {
                if (rest.starts_with(suffix)) rest.remove_prefix(suffix.size());
            }
        }
        if (whole && !other_word && rest.empty()) return true;
    }
    return false;
}

bool is_runtimes_wrapper(std::string_view name) {
    return std::ranges::any_of(hosted_runtimes(), [name](const HostedRuntime* runtime) {
        return std::ranges::any_of(runtime->allocation_wrappers,
                                   [name](auto pattern) { return matches_pattern(pattern, name); });
    });
}

// Of a mangled name in Rust's newer scheme, the first crate is the one that defines the function.
bool is_in_rusts_library(std::string_view symbol) {
    const size_t crate =
        symbol.starts_with("_R") ? symbol.find('_', symbol.find("Cs")) : std::string_view::npos;
    return crate != std::string_view::npos &&
           matches_any({"_5alloc*", "_4core*", "_3std*", "_9hashbrown*"}, symbol.substr(crate));
}

}  // namespace

bool is_runtime_module(std::string_view path) {
    return matches_any({"libc.so*", "ld-linux*", "libstdc++.so*", "libc++.so*", "libc++abi.so*",
                        "libgcc_s.so*", "libpthread.so*", "libdl.so*", "libjemalloc.so*", "libmi.so*"},
                       base_name(path));
}

bool is_container_module(std::string_view path) {
    return matches_any({"libglib-2.0.so*", "libgobject-2.0.so*", "libQt5Core.so*", "libQt6Core.so*",
                        "libprotobuf*.so*", "libabsl_*.so*"},
                       base_name(path));
}

bool is_library_source(std::string_view path) {
    return matches_any({"*/include/c++/*", "/usr/include/*bits/*", "/rustc/*/library/*", "/rust/deps/*",
                        "*library/alloc/src/*", "*library/core/src/*", "*library/std/src/*", "*/QtCore/q*.h",
                        "*/include/glib-2.0/glib/*", "*.pb.h", "*.pb.cc"},
                       path);
}

bool is_plumbing_function(std::string_view name) {
    return matches_any({"operator new*", "*::operator new", "*::operator new[]", "std::*", "__gnu_cxx::*",
                        "__cxxabiv1::*", "__cxa_*", "absl::*", "boost::*", "google::protobuf::*",
                        // Rust
                        "__rust_*alloc*", "__rustc::*", "__rdl_*", "__rg_*", "alloc::*", "core::*",
                        "hashbrown::*", "<alloc::*", "<core::*", "<std::*", "<hashbrown::*", "<T as alloc::*",
                        // Qt's and GLib's containers
                        "QArrayData::*", "QByteArray::*", "QString::*", "QListData::*", "QMapDataBase::*",
                        "QHashData::*", "QList<*", "QVector<*", "QMap<*", "QHash<*", "g_array_*",
                        "g_byte_array_*", "g_ptr_array_*", "g_str*", "g_vasprintf", "g_list_*", "g_slist_*",
                        "g_queue_*", "g_hash_table_*", "g_tree_*", "g_type_create_instance", "g_object_new*",
                        // Wrappers that the rule for names misses
                        "PyMem_*", "_PyMem_*", "pymalloc_*", "g_slice_alloc*", "ngx_alloc", "l_alloc",
                        "luaM_*", "Perl_safesys*"},
                       name) ||
           is_runtimes_wrapper(name) || is_named_like_wrapper(name) || is_in_rusts_library(name);
}

}  // namespace mi
