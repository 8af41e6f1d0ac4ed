# Programs that are read without the library.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/programs")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/programs/plugins")
add_compile_options(-O2 -g)

test_program(glibc_heaps glibc_heaps.cpp)
test_program(glibc_heaps_low glibc_heaps.cpp -fno-pie)
target_link_options(glibc_heaps_low PRIVATE -no-pie)
test_program(free_space free_space.cpp)
test_program(transfers transfers.cpp)
test_program(unusual_states unusual_states.cpp)
add_library(ageing MODULE ageing.c)
add_dependencies(test_programs ageing)
