mi_in_process_options()

file(GLOB sources CONFIGURE_DEPENDS *.cpp "${collector_arch}/preload/*.cpp")
add_library(libmi SHARED ${sources})
set_target_properties(libmi PROPERTIES OUTPUT_NAME mi LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_libraries(libmi PRIVATE mi_control)
target_include_directories(libmi PRIVATE include)
# The compiler must not turn one interposed function into a call of another.
target_compile_options(libmi PRIVATE -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -fno-builtin-realloc)
# initfirst: start before any other library can allocate or register a fork handler.
# now: lazy binding needs more stack than a small thread has.
# wrap: jemalloc's own system calls must not pass our interposer; see raw_calls.cpp.
target_link_options(libmi PRIVATE -static-libstdc++ -static-libgcc "LINKER:--wrap=syscall"
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                    "LINKER:-z,initfirst,-z,now,-z,relro,-z,nodelete,-z,defs,--gc-sections,--as-needed,--build-id")
install(TARGETS libmi)
