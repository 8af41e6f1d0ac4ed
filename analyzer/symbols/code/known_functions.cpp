#include "symbols/code/known_functions.h"

#include <algorithm>
#include <initializer_list>

#include "support/text.h"

namespace mi::code {
namespace {

// A name that ends in '*' stands for all that start so.
bool is_among(std::string_view symbol, std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](std::string_view name) {
        return name.ends_with('*') ? symbol.starts_with(name.substr(0, name.size() - 1)) : symbol == name;
    });
}

// Rust's newer compilers put these in a namespace, and so mangle them.
bool is_rusts(std::string_view symbol, std::string_view name) {
    return symbol == name || (symbol.starts_with("_R") && symbol.ends_with(name));
}

bool frees(std::string_view symbol) {
    // Placement delete frees nothing.
    if (is_among(symbol, {"_ZdlPvS_", "_ZdaPvS_"})) return false;
    return is_rusts(symbol, "__rust_dealloc") ||
           is_among(symbol, {"free",       "cfree",        "__libc_free",  "free_sized", "free_aligned_sized",
                             "_ZdlPv*",    "_ZdaPv*",      "munmap",       "dallocx",    "sdallocx",
                             "je_free",    "je_dallocx",   "je_sdallocx",  "tc_free",    "tc_free_sized",
                             "tc_delete*", "mi_free",      "mi_free_size", "fclose",     "pclose",
                             "closedir",   "freeaddrinfo", "freeifaddrs",  "iconv_close"});
}

bool only_looks(std::string_view symbol) {
    return is_rusts(symbol, "__rust_alloc") || is_rusts(symbol, "__rust_alloc_zeroed") ||
           is_among(
               symbol,
               {"malloc", "calloc", "malloc_usable_size", "je_malloc", "je_calloc", "je_malloc_usable_size",
                "_Znwm", "_Znam", "_ZnwmSt*", "_ZnamSt*", "_ZnwmRK*", "_ZnamRK*", "strlen", "strnlen",
                "strcmp", "strncmp", "strcasecmp", "strncasecmp", "strdup", "memcmp", "bcmp", "printf",
                "fprintf", "snprintf", "vsnprintf", "__printf_chk", "__fprintf_chk", "__snprintf_chk",
                "__vsnprintf_chk", "puts", "fputs", "fwrite", "fflush", "read", "write", "close", "syscall",
                "clock_gettime", "gettimeofday", "pthread_mutex_*", "pthread_cond_*", "pthread_rwlock_*",
                "pthread_spin_*", "pthread_self", "pthread_join", "sem_destroy", "sem_post", "sem_wait",
                "__errno_location", "__tls_get_addr", "__cxa_guard_*",
                // Writing to a std::ostream
                "_ZNSolsE*", "_ZNSo9_M_insert*", "_ZNSo3putEc", "_ZNSo5flushEv", "_ZNSo5write*",
                "_ZSt16__ostream_insert*"});
}

}  // namespace

std::optional<Behaviour> behaviour_by_name(std::string_view symbol) {
    if (frees(symbol)) return Behaviour::frees;
    if (only_looks(symbol)) return Behaviour::only_looks;
    if (is_rusts(symbol, "__rust_realloc") ||
        is_among(symbol, {"realloc", "reallocarray", "mremap", "rallocx", "je_realloc", "je_rallocx",
                          "tc_realloc", "mi_realloc"}))
        return Behaviour::resizes;
    if (is_among(symbol, {"memcpy", "memmove", "__memcpy_chk", "__memmove_chk"})) return Behaviour::copies;
    if (is_among(symbol, {"memset", "__memset_chk"})) return Behaviour::fills;
    if (is_among(symbol,
                 {"__dynamic_cast", "memchr", "memrchr", "strchr", "strrchr", "strstr", "strcpy", "strncpy"}))
        return Behaviour::searches;
    if (is_among(symbol, {"abort", "exit", "_exit", "__assert_fail", "__stack_chk_fail", "_Unwind_Resume",
                          "__cxa_throw", "__cxa_rethrow", "__cxa_pure_virtual", "_ZSt9terminatev", "longjmp",
                          "_longjmp", "siglongjmp", "__longjmp_chk", "pthread_exit"}))
        return Behaviour::never_returns;
    return std::nullopt;
}

bool is_sized_delete(std::string_view symbol) { return symbol.starts_with("_ZdlPvm"); }

bool is_system_library(std::string_view path) {
    return is_among(base_name(path), {"libc.so*", "libm.so*", "libpthread.so*", "libdl.so*", "ld-linux*",
                                      "libgcc_s.so*", "libmi.so*"});
}

}  // namespace mi::code
