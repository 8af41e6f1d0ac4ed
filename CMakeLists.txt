cmake_minimum_required(VERSION 3.22)
project(memory-inspector VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Tells who holds a native program's memory")

option(MI_TESTS "Build the tests" OFF)
option(MI_SANITIZE "Build only the analyzer, under AddressSanitizer and UBSan" OFF)
option(MI_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of a release build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${MI_WARNINGS_AS_ERRORS}>:-Werror>)
if(MI_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
include(scripts/cmake/layers.cmake)

# All that the analyzer shares with the collector.
add_library(mi_shared INTERFACE)
foreach(header format/schema.h control/protocol.h control/setting_values.h)
  mi_expose(mi_shared INTERFACE "${PROJECT_SOURCE_DIR}/collector/${header}" "${header}")
endforeach()

add_subdirectory(analyzer)
if(NOT MI_SANITIZE)
  add_subdirectory(collector)
  add_subdirectory(preload)
endif()

if(MI_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
  add_subdirectory(tests/unit/analyzer)
endif()
