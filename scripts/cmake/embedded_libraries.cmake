# What goes into libmi.so. It must bring no library into the program's symbol scope: the program may
# carry its own version of any of them.
include_guard(GLOBAL)

macro(mi_in_process_options)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
  # Exceptions from a new_handler and thread cancellation pass through, which takes only unwind tables.
  # Pairs of words that GCC packs into vectors stall the allocation path, which has just stored them singly.
  add_compile_options(-fno-exceptions -fno-rtti -fasynchronous-unwind-tables -fno-threadsafe-statics
                      -ftls-model=initial-exec -fno-plt ${arch_compile_options} -U_FORTIFY_SOURCE
                      -fno-strict-aliasing -ffunction-sections -fdata-sections -fno-tree-slp-vectorize)
endmacro()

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

# Only the part of libunwind that steps through a made-up thread is used; see unwind/libunwind_imports.cpp.
# scripts/setup unpacks its package where that is not installed.
set(unpacked "${PROJECT_SOURCE_DIR}/build/libunwind/usr")
if(NOT EXISTS "${LIBUNWIND_ARCHIVE}")
  unset(LIBUNWIND_HEADERS CACHE)
  unset(LIBUNWIND_ARCHIVE CACHE)
endif()
find_path(LIBUNWIND_HEADERS libunwind-${CMAKE_SYSTEM_PROCESSOR}.h PATHS "${unpacked}/include/${CMAKE_LIBRARY_ARCHITECTURE}")
find_library(LIBUNWIND_ARCHIVE libunwind-${CMAKE_SYSTEM_PROCESSOR}.a PATHS "${unpacked}/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
if(NOT LIBUNWIND_HEADERS OR NOT LIBUNWIND_ARCHIVE)
  message(FATAL_ERROR "libunwind-dev is missing; run scripts/setup")
endif()
set(renames "")
foreach(name calloc malloc mincore mmap pipe2 sigprocmask)
  list(APPEND renames --redefine-sym ${name}=unwind_calls_${name})
endforeach()
set(private_libunwind "${PROJECT_BINARY_DIR}/libunwind_private.a")
add_custom_command(OUTPUT "${private_libunwind}" DEPENDS "${LIBUNWIND_ARCHIVE}" "${CMAKE_CURRENT_LIST_FILE}"
                   COMMAND "${CMAKE_OBJCOPY}" ${renames} --strip-debug "${LIBUNWIND_ARCHIVE}" "${private_libunwind}")
add_custom_target(private_libunwind DEPENDS "${private_libunwind}")
find_library(LZMA_ARCHIVE liblzma.a REQUIRED)
add_library(libunwind::embedded STATIC IMPORTED GLOBAL)
set_target_properties(libunwind::embedded PROPERTIES IMPORTED_LOCATION "${private_libunwind}"
                      INTERFACE_INCLUDE_DIRECTORIES "${LIBUNWIND_HEADERS}" INTERFACE_LINK_LIBRARIES "${LZMA_ARCHIVE}"
                      INTERFACE_LINK_OPTIONS "LINKER:--undefined=unwind_calls_mmap")
add_dependencies(libunwind::embedded private_libunwind)
