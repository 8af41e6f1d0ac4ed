# What goes into libmi.so. It must bring no library into the program's symbol scope: the program may
# carry its own version of any of them.
include_guard(GLOBAL)

macro(mi_in_process_options)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
  # Exceptions from a new_handler and thread cancellation pass through, which takes only unwind tables.
  # Resuming a wait leaves a signal handler by a plain return, which a shadow stack would refuse.
  # Pairs of words that GCC packs into vectors stall the allocation path, which has just stored them singly.
  add_compile_options(-fno-exceptions -fno-rtti -fasynchronous-unwind-tables -fno-threadsafe-statics
                      -ftls-model=initial-exec -fno-plt -fcf-protection=none -mpopcnt -U_FORTIFY_SOURCE
                      -fno-strict-aliasing -ffunction-sections -fdata-sections -fno-tree-slp-vectorize)
endmacro()

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "libmi.so supports x86-64 only")
endif()

# jemalloc is linked in under private names. Its system calls and fork handlers come to ledger/jemalloc.cpp,
# and its constructor is dropped, so that it starts only if the program's malloc is ours. So is its operator new.
find_library(JEMALLOC_ARCHIVE libjemalloc_pic.a REQUIRED)
set(renames "")
foreach(name aligned_alloc calloc dallocx free mallctl mallctlbymib mallctlnametomib malloc malloc_conf
             malloc_conf_2_conf_harder malloc_message malloc_stats_print malloc_usable_size mallocx memalign
             nallocx posix_memalign rallocx realloc sallocx sdallocx valloc xallocx)
  list(APPEND renames --redefine-sym ${name}=jemalloc_${name})
endforeach()
foreach(name madvise mmap munmap pthread_atfork)
  list(APPEND renames --redefine-sym ${name}=jemalloc_calls_${name})
endforeach()
set(private_jemalloc "${PROJECT_BINARY_DIR}/libjemalloc_private.a")
add_custom_command(OUTPUT "${private_jemalloc}" DEPENDS "${JEMALLOC_ARCHIVE}" "${CMAKE_CURRENT_LIST_FILE}"
                   COMMAND "${CMAKE_OBJCOPY}" ${renames} --remove-section=.init_array --strip-debug
                           "${JEMALLOC_ARCHIVE}" "${private_jemalloc}"
                   COMMAND "${CMAKE_AR}" ds "${private_jemalloc}" jemalloc_cpp.pic.o)
add_custom_target(private_jemalloc DEPENDS "${private_jemalloc}")
add_library(jemalloc::embedded STATIC IMPORTED GLOBAL)
set_target_properties(jemalloc::embedded PROPERTIES IMPORTED_LOCATION "${private_jemalloc}"
                                                    INTERFACE_LINK_LIBRARIES m)
add_dependencies(jemalloc::embedded private_jemalloc)

find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
add_library(zstd::embedded STATIC IMPORTED GLOBAL)
set_target_properties(zstd::embedded PROPERTIES IMPORTED_LOCATION "${ZSTD_ARCHIVE}")

# libunwind is loaded at run time, into a namespace of its own.
# scripts/setup unpacks its headers where their package is not installed.
if(NOT EXISTS "${LIBUNWIND_HEADERS}/libunwind-x86_64.h")
  unset(LIBUNWIND_HEADERS CACHE)
endif()
find_path(LIBUNWIND_HEADERS libunwind-x86_64.h PATHS "${PROJECT_SOURCE_DIR}/build/libunwind/usr/include/x86_64-linux-gnu")
if(NOT LIBUNWIND_HEADERS)
  message(FATAL_ERROR "libunwind's headers are missing; run scripts/setup")
endif()
add_library(libunwind::headers INTERFACE IMPORTED GLOBAL)
target_include_directories(libunwind::headers INTERFACE "${LIBUNWIND_HEADERS}")
