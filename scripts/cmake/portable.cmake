# mi-portable is the tarball's `mi`: the same layers, with every library but glibc linked in.

add_library(mi_portable_support OBJECT EXCLUDE_FROM_ALL portable/random.cpp portable/toml.cpp
            "${PROJECT_SOURCE_DIR}/preload/jvm/find_object.cpp")
target_compile_options(mi_portable_support PRIVATE ${toml_CFLAGS})
set_target_properties(mi_portable_support PROPERTIES UNITY_BUILD OFF)

# Debian has no static archive of these libraries, so `scripts/setup tarball` unpacks their sources.
set(sources "${PROJECT_SOURCE_DIR}/build/sources")
if(NOT EXISTS "${sources}")
  return()
endif()
set(zydis "${sources}/zydis")
add_library(mi_portable_sources STATIC EXCLUDE_FROM_ALL "${sources}/fmtlib/src/format.cc"
            "${zydis}/src/Decoder.c" "${zydis}/src/DecoderData.c" "${zydis}/src/Register.c" "${zydis}/src/SharedData.c")
target_include_directories(mi_portable_sources PRIVATE "${zydis}/src" "${zydis}/include")
target_compile_options(mi_portable_sources PRIVATE -w)
set_target_properties(mi_portable_sources PROPERTIES UNITY_BUILD OFF)

# The server is compiled again, with all of cpp-httplib in its header and without TLS or Brotli. The linker then
# leaves out the layer's copy, provided that this is not in one batch with other files.
set_target_properties(mi_explorer PROPERTIES UNITY_BUILD OFF)
add_executable(mi-portable EXCLUDE_FROM_ALL cli/main.cpp outputs/explorer/server.cpp)
set_target_properties(mi-portable PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF OUTPUT_NAME mi
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/portable")
target_include_directories(mi-portable PRIVATE "$<TARGET_PROPERTY:mi_cli,INCLUDE_DIRECTORIES>")
target_include_directories(mi-portable SYSTEM BEFORE PRIVATE "${sources}/cpp-httplib")

# The layers are named by their files, since their targets would bring the shared libraries along.
get_directory_property(layers MI_LAYERS)
list(REVERSE layers)
add_dependencies(mi-portable ${layers})
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>")
set(archives dw elf bz2 lzma z zstd deflate xxhash sqlite3 pugixml unistring)
list(TRANSFORM archives REPLACE ".+" "-l:lib\\0.a")
target_link_libraries(mi-portable PRIVATE mi_portable_support ${layers} mi_portable_sources ${archives})
target_link_options(mi-portable PRIVATE -static-libstdc++ -static-libgcc "LINKER:--as-needed,--gc-sections,--build-id")
