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

# jemalloc is linked in under private names. Its system calls and fork handlers come to ledger/jemalloc*.cpp,
# and its constructor is dropped, so that it starts only if the program's malloc is ours. So is its operator new.
find_library(JEMALLOC_ARCHIVE libjemalloc_pic.a REQUIRED)
set(renames "")
foreach(name aligned_alloc calloc dallocx free mallctl mallctlbymib mallctlnametomib malloc malloc_conf
             malloc_conf_2_conf_harder malloc_message malloc_stats_print malloc_usable_size mallocx memalign
             nallocx posix_memalign rallocx realloc sallocx sdallocx valloc xallocx)
  list(APPEND renames --redefine-sym ${name}=jemalloc_${name})
endforeach()
foreach(name madvise mmap munmap pthread_atfork sbrk)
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
                                                    INTERFACE_LINK_LIBRARIES m
                                                    INTERFACE_LINK_OPTIONS "LINKER:--undefined=jemalloc_calls_mmap")
add_dependencies(jemalloc::embedded private_jemalloc)

find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
add_library(zstd::embedded STATIC IMPORTED GLOBAL)
set_target_properties(zstd::embedded PROPERTIES IMPORTED_LOCATION "${ZSTD_ARCHIVE}")

# Only the part of libunwind that steps through a made-up thread is used; see unwind/libunwind_imports.cpp.
set(libunwind "${PROJECT_SOURCE_DIR}/build/libunwind")
set(libunwind_archive "${libunwind}/lib/libunwind-${CMAKE_SYSTEM_PROCESSOR}.a")
if(NOT EXISTS "${libunwind_archive}")
  execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/build-libunwind" "${libunwind}" COMMAND_ERROR_IS_FATAL ANY)
endif()
set(renames "")
foreach(name calloc malloc mincore mmap pipe2 sigprocmask)
  list(APPEND renames --redefine-sym ${name}=unwind_calls_${name})
endforeach()
set(private_libunwind "${PROJECT_BINARY_DIR}/libunwind_private.a")
add_custom_command(OUTPUT "${private_libunwind}" DEPENDS "${libunwind_archive}" "${CMAKE_CURRENT_LIST_FILE}"
                   COMMAND "${CMAKE_OBJCOPY}" ${renames} --strip-debug "${libunwind_archive}" "${private_libunwind}")
add_custom_target(private_libunwind DEPENDS "${private_libunwind}")
add_library(libunwind::embedded STATIC IMPORTED GLOBAL)
set_target_properties(libunwind::embedded PROPERTIES IMPORTED_LOCATION "${private_libunwind}"
                      INTERFACE_INCLUDE_DIRECTORIES "${libunwind}/include"
                      INTERFACE_LINK_LIBRARIES "${libunwind}/lib/libunwind.a"
                      INTERFACE_LINK_OPTIONS "LINKER:--undefined=unwind_calls_mmap")
add_dependencies(libunwind::embedded private_libunwind)
