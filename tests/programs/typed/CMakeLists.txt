# Programs with known types, from each compiler and kind of DWARF.
find_program(MI_CLANG clang++ REQUIRED)
find_program(MI_RUSTC rustc REQUIRED)
set(folder "${PROJECT_BINARY_DIR}/tests/programs")
set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${folder}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${folder}")
add_compile_options(-O2 -g)

add_library(engine SHARED engine.cpp)
test_program(zoo zoo.c)
test_program(office office.cpp)
test_program(office_counting office.cpp -DCOUNT_FREES -O0 -g0)
test_program(office_dwarf4 "office.cpp;engine.cpp" -gdwarf-4 -fdebug-types-section -fno-omit-frame-pointer)
test_program(without_rtti without_rtti.cpp -fno-rtti)
target_link_libraries(office PRIVATE engine)
target_link_libraries(office_counting PRIVATE engine)

function(clang_program name)
  add_custom_command(OUTPUT "${folder}/${name}" DEPENDS office.cpp engine.cpp ../host.h ../counted_frees.h
    COMMAND "${MI_CLANG}" -g ${ARGN} "${here}/office.cpp" "${here}/engine.cpp" -o "${folder}/${name}")
endfunction()
clang_program(office_clang -std=c++20 -O2)
clang_program(office_unoptimised -std=c++17 -O0)
add_custom_command(OUTPUT "${folder}/depot" DEPENDS depot.rs
  COMMAND "${MI_RUSTC}" --edition 2021 -O -g -D warnings "${here}/depot.rs" -o "${folder}/depot")
add_custom_target(other_compilers DEPENDS "${folder}/office_clang" "${folder}/office_unoptimised" "${folder}/depot")
add_dependencies(test_programs other_compilers)

# The catalog's libraries. Their templates compile faster with less optimisation.
find_package(Boost REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(abseil REQUIRED IMPORTED_TARGET absl_flat_hash_map absl_btree)
test_program(library_goods library_goods.cpp -O1 -DNDEBUG)
target_link_libraries(library_goods PRIVATE PkgConfig::abseil Boost::headers)
test_program(goods_libstdcxx standard_goods.cpp -O1)
test_program(goods_old_abi_debug_mode standard_goods.cpp -O0 -D_GLIBCXX_USE_CXX11_ABI=0 -D_GLIBCXX_DEBUG)
# Lint reads this source once, without the exceptions of debug mode.
set_target_properties(goods_old_abi_debug_mode PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
file(GLOB libcxx_headers "${PROJECT_SOURCE_DIR}/build/libcxx/usr/lib/llvm-*/include/c++/v1")
if(libcxx_headers)
  add_custom_command(OUTPUT "${folder}/goods_libcxx" DEPENDS standard_goods.cpp goods.h ../host.h ../counted_frees.h
    COMMAND "${MI_CLANG}" -std=c++20 -O1 -g -nostdinc++ -nostdlib++ -isystem "${libcxx_headers}"
            "${here}/standard_goods.cpp" -l:libc++.so.1 -l:libc++abi.so.1 -o "${folder}/goods_libcxx")
  add_custom_target(with_libcxx DEPENDS "${folder}/goods_libcxx")
  add_dependencies(test_programs with_libcxx)
endif()
