# Programs whose owners only their code reveals, from each compiler.
find_program(MI_CLANG clang++ REQUIRED)
set(folder "${PROJECT_BINARY_DIR}/tests/programs")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${folder}")
add_compile_options(-O2 -g)

# clang_build(NAME SOURCE flag...)
function(clang_build name source)
  add_custom_command(OUTPUT "${folder}/${name}" DEPENDS ${source} ../host.h ../counted_frees.h
    COMMAND "${MI_CLANG}" -std=c++20 -O2 -g ${ARGN} "${CMAKE_CURRENT_SOURCE_DIR}/${source}" -o "${folder}/${name}")
  add_custom_target(build_${name} DEPENDS "${folder}/${name}")
  add_dependencies(test_programs build_${name})
endfunction()

test_program(lending lending.cpp)
test_program(lending_counting lending.cpp -DCOUNT_FREES -O0 -g0)
clang_build(lending_clang lending.cpp)
clang_build(lending_unoptimised lending.cpp -O0)

test_program(stage stage.cpp)
test_program(stage_endless stage.cpp -DNEVER_RETURNS -fno-exceptions)
clang_build(stage_clang stage.cpp)
clang_build(stage_endless_clang stage.cpp -DNEVER_RETURNS -fno-exceptions)
set_target_properties(lending_counting stage_endless PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
test_program(callbacks callbacks.c)
test_program(old_elements old_elements.cpp)
test_program(interior_owners interior_owners.cpp)
