set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_executable(demo_shop "${PROJECT_SOURCE_DIR}/tests/examples/shop_service.cpp")
add_executable(many_names many_names.cpp)
add_executable(tangles tangles.cpp)
target_compile_options(demo_shop PRIVATE -O2 -g)
target_compile_options(tangles PRIVATE -O0 -g)
# Without debug information, its classes have only the names in the snapshot, which the tests change.
target_compile_options(many_names PRIVATE -O0 -g0)

foreach(test views names navigation looks explore)
  add_test(NAME Browser.${test} COMMAND node "${CMAKE_CURRENT_SOURCE_DIR}/${test}.test.js")
  set_tests_properties(Browser.${test} PROPERTIES LABELS browser TIMEOUT 600 ENVIRONMENT "MI_BUILD=${PROJECT_BINARY_DIR}")
endforeach()
