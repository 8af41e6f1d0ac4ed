# Not run by ctest: its figures are for people.
find_package(benchmark REQUIRED)

add_executable(hooks_bench hooks_bench.cpp)
set_target_properties(hooks_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(hooks_bench PRIVATE mi::hooks benchmark::benchmark)

add_executable(shapes shapes.cpp)
set_target_properties(shapes PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(shapes PRIVATE -g)

find_package(Threads REQUIRED)
foreach(program allocating large_blocks recursion)
  add_executable(${program} ${program}.cpp)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(${program} PRIVATE Threads::Threads)
endforeach()
