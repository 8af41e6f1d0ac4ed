find_package(Boost REQUIRED)

# One small library, built in each of the ways that change where its names are.
set(fixture_dir "${CMAKE_CURRENT_BINARY_DIR}/fixtures")
set(fixture_sources "${CMAKE_CURRENT_SOURCE_DIR}/fixtures/shop.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/fixtures/till.cpp")
set(fixtures "")
function(add_fixture name compiler)
  cmake_parse_arguments(PARSE_ARGV 2 fixture "SPLIT" "" "FLAGS")
  set(file "${fixture_dir}/${name}.so")
  set(split "")
  if(fixture_SPLIT)
    set(split COMMAND "${CMAKE_OBJCOPY}" --only-keep-debug "${file}" "${fixture_dir}/apart/${name}.dbg"
              COMMAND "${CMAKE_OBJCOPY}" --strip-all "--add-gnu-debuglink=${fixture_dir}/apart/${name}.dbg" "${file}")
  endif()
  add_custom_command(OUTPUT "${file}" DEPENDS ${fixture_sources}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${fixture_dir}/apart"
    COMMAND "${compiler}" -O2 -g -fno-optimize-sibling-calls -shared -fPIC -Wl,--build-id ${fixture_FLAGS}
            ${fixture_sources} -o "${file}"
    ${split})
  set(fixtures ${fixtures} "${file}" PARENT_SCOPE)
endfunction()

add_fixture(plain "${CMAKE_CXX_COMPILER}")
add_fixture(dwarf4 "${CMAKE_CXX_COMPILER}" FLAGS -gdwarf-4 -gz)
add_fixture(split "${CMAKE_CXX_COMPILER}" SPLIT)
add_fixture(no_build_id "${CMAKE_CXX_COMPILER}" SPLIT FLAGS -Wl,--build-id=none)
find_program(MI_CLANG clang++)
if(MI_CLANG)
  add_fixture(clang "${MI_CLANG}")
endif()

# Destructors and free functions, as each compiler and each level of optimisation writes them.
set(releases "${CMAKE_CURRENT_SOURCE_DIR}/fixtures/releases")
function(add_releases_fixture name compiler)
  set(file "${fixture_dir}/releases_${name}")
  file(GLOB sources "${releases}/*")
  add_custom_command(OUTPUT "${file}" DEPENDS ${sources}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${fixture_dir}"
    COMMAND "${compiler}" -Wl,--build-id ${ARGN} -o "${file}")
  set(fixtures ${fixtures} "${file}" PARENT_SCOPE)
endfunction()

set(owners -g -x c "${releases}/structures.c" -x c++ "${releases}/classes.cpp")
add_releases_fixture(depot "${CMAKE_CXX_COMPILER}" -O2 -s -shared -fPIC "${releases}/depot.cpp")
add_releases_fixture(gcc_O0 "${CMAKE_CXX_COMPILER}" -O0 -shared -fPIC ${owners})
add_releases_fixture(gcc_O2 "${CMAKE_CXX_COMPILER}" -O2 -shared -fPIC ${owners})
add_releases_fixture(gcc_O3_fixed "${CMAKE_CXX_COMPILER}" -O3 -mavx2 -fno-pie -no-pie -Wl,--defsym=main=0
                     ${owners} -x none "${fixture_dir}/releases_depot")
add_custom_command(OUTPUT "${fixture_dir}/releases_gcc_O3_fixed" APPEND DEPENDS "${fixture_dir}/releases_depot")
if(MI_CLANG)
  add_releases_fixture(clang_O0 "${MI_CLANG}" -O0 -shared -fPIC ${owners})
  add_releases_fixture(clang_O2 "${MI_CLANG}" -O2 -shared -fPIC -fno-plt -fno-rtti ${owners})
endif()
# So that lint reads it as C.
add_library(releases_c_source OBJECT "${releases}/structures.c")
add_custom_target(analyzer_fixtures DEPENDS ${fixtures})

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(analyzer_tests ${test_sources} sketch.cpp)
set_target_properties(analyzer_tests PROPERTIES UNITY_BUILD ${MI_UNITY})
add_dependencies(analyzer_tests analyzer_fixtures)
target_include_directories(analyzer_tests PRIVATE "${PROJECT_SOURCE_DIR}/tests/fuzz")
target_compile_definitions(analyzer_tests PRIVATE
  FIXTURE_DIR="${fixture_dir}" CORPUS_DIR="${PROJECT_SOURCE_DIR}/tests/fuzz/corpus"
  $<$<BOOL:${MI_SANITIZE}>:SANITIZED>)
# The tests spend their time in the product. Optimising their own code would only slow the build.
target_compile_options(analyzer_tests PRIVATE -O0)
target_link_libraries(analyzer_tests PRIVATE mi_cli Boost::headers GTest::gmock_main ${CMAKE_DL_LIBS})
gtest_discover_tests(analyzer_tests DISCOVERY_TIMEOUT 60 PROPERTIES LABELS analyzer)

# So that every build compiles the fuzz target's source, and lint knows its flags.
add_library(fuzz_source OBJECT "${PROJECT_SOURCE_DIR}/tests/fuzz/fuzz_snapshot.cpp")
target_link_libraries(fuzz_source PRIVATE mi_cli)
