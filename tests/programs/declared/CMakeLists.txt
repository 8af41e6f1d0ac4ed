# Programs that use <mi/hooks.h>.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/..")

foreach(name declared_graph pools preparing)
  test_program(${name} ${name}.cpp -O2 -g)
  target_include_directories(${name} PRIVATE .. "${PROJECT_SOURCE_DIR}/preload/include")
endforeach()
test_program(plain_c plain_c.c -std=c99 -pedantic -fno-pie)
target_link_options(plain_c PRIVATE -no-pie)
target_include_directories(plain_c PRIVATE "${PROJECT_SOURCE_DIR}/preload/include")
