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
test_program(headers headers.c)
test_program(office office.cpp)
test_program(office_counting office.cpp -DCOUNT_FREES -O0 -g0)
test_program(office_dwarf4 "office.cpp;engine.cpp" -gdwarf-4 -fdebug-types-section -fno-omit-frame-pointer)
test_program(without_rtti without_rtti.cpp -fno-rtti)
test_program(first_member first_member.cpp -g0)
test_program(first_member_unsized first_member.cpp -g0 -fno-sized-deallocation)
target_link_libraries(office PRIVATE engine)
target_link_libraries(office_counting PRIVATE engine)

function(clang_program name)
  add_custom_command(OUTPUT "${folder}/${name}" DEPENDS office.cpp engine.cpp ../host.h ../counted_frees.h
    COMMAND "${MI_CLANG}" -g ${ARGN} "${here}/office.cpp" "${here}/engine.cpp" -o "${folder}/${name}")
endfunction()
clang_program(office_clang -std=c++20 -O2)
clang_program(office_unoptimised -std=c++17 -O0)
add_custom_command(OUTPUT "${folder}/language_goods_clang" DEPENDS language_goods.cpp goods.h ../host.h ../counted_frees.h
  COMMAND "${MI_CLANG}" -std=c++20 -O1 -g "${here}/language_goods.cpp" -o "${folder}/language_goods_clang")

function(rust_program name source compiler)
  add_custom_command(OUTPUT "${folder}/${name}" DEPENDS ${source}
    COMMAND "${compiler}" --edition 2021 -g -D warnings ${ARGN} "${here}/${source}" -o "${folder}/${name}")
endfunction()
# The system's compiler is often years older than the one that rustup puts on the PATH.
find_program(MI_SYSTEM_RUSTC NAMES /usr/bin/rustc rustc REQUIRED)
rust_program(depot depot.rs "${MI_RUSTC}" -O)
rust_program(rust_goods rust_goods.rs "${MI_RUSTC}" -O)
rust_program(rust_goods_unoptimised rust_goods.rs "${MI_RUSTC}")
rust_program(rust_goods_system rust_goods.rs "${MI_SYSTEM_RUSTC}" -O)

set(programs office_clang office_unoptimised language_goods_clang depot rust_goods rust_goods_unoptimised rust_goods_system)
list(TRANSFORM programs PREPEND "${folder}/")
add_custom_target(other_compilers DEPENDS ${programs})
add_dependencies(test_programs other_compilers)

# The catalog's libraries. Their templates compile faster with less optimisation.
find_package(Boost REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(abseil REQUIRED IMPORTED_TARGET absl_flat_hash_map absl_btree absl_cord)
test_program(library_goods library_goods.cpp -O1 -DNDEBUG)
target_link_libraries(library_goods PRIVATE PkgConfig::abseil Boost::headers)
test_program(language_goods language_goods.cpp -O1)

pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0)
test_program(glib_goods glib_goods.c)
test_program(glib_goods_unoptimised glib_goods.c -O0)
set_target_properties(glib_goods_unoptimised PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(glib_goods PRIVATE PkgConfig::glib)
target_link_libraries(glib_goods_unoptimised PRIVATE PkgConfig::glib)

pkg_check_modules(qt REQUIRED IMPORTED_TARGET Qt5Core)
test_program(qt_goods qt_goods.cpp -O1 -fPIC)
target_link_libraries(qt_goods PRIVATE PkgConfig::qt)
# scripts/setup leaves this one out, as it is large.
pkg_check_modules(qt6 QUIET IMPORTED_TARGET Qt6Core)
if(qt6_FOUND)
  test_program(qt6_goods qt_goods.cpp -O1 -fPIC)
  set_target_properties(qt6_goods PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(qt6_goods PRIVATE PkgConfig::qt6)
endif()

pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf)
find_program(MI_PROTOC protoc REQUIRED)
set(generated "${CMAKE_CURRENT_BINARY_DIR}")
add_custom_command(OUTPUT "${generated}/orders.pb.cc" "${generated}/orders.pb.h" DEPENDS orders.proto
  COMMAND "${MI_PROTOC}" -I "${here}" --cpp_out "${generated}" orders.proto)
set_source_files_properties("${generated}/orders.pb.cc" PROPERTIES COMPILE_OPTIONS -w)
test_program(protobuf_goods "protobuf_goods.cpp;${generated}/orders.pb.cc" -O1 -DNDEBUG)
target_include_directories(protobuf_goods SYSTEM PRIVATE "${generated}")
target_link_libraries(protobuf_goods PRIVATE PkgConfig::protobuf)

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

# For snapshots with contents.
test_program(values values.cpp -O1)
rust_program(values_rust values.rs "${MI_RUSTC}" -O)
rust_program(values_rust_system values.rs "${MI_SYSTEM_RUSTC}" -O)
set(programs "${folder}/values_rust" "${folder}/values_rust_system")
if(libcxx_headers)
  add_custom_command(OUTPUT "${folder}/values_libcxx" DEPENDS values.cpp ../host.h
    COMMAND "${MI_CLANG}" -std=c++20 -O1 -g -nostdinc++ -nostdlib++ -isystem "${libcxx_headers}"
            "${here}/values.cpp" -l:libc++.so.1 -l:libc++abi.so.1 -o "${folder}/values_libcxx")
  list(APPEND programs "${folder}/values_libcxx")
endif()
add_custom_target(other_values DEPENDS ${programs})
add_dependencies(test_programs other_values)

# Memory that is held and not used.
test_program(standard_waste ../waste/standard_waste.cpp -O1)
test_program(library_waste "../waste/library_waste.cpp;${generated}/orders.pb.cc" -O1 -DNDEBUG)
target_include_directories(library_waste SYSTEM PRIVATE "${generated}")
target_link_libraries(library_waste PRIVATE PkgConfig::protobuf PkgConfig::abseil Boost::headers)
add_dependencies(library_waste protobuf_goods)  # so that only one of them runs protoc
rust_program(rust_waste ../waste/rust_waste.rs "${MI_RUSTC}" -O)
set(programs "${folder}/rust_waste")
if(libcxx_headers)
  add_custom_command(OUTPUT "${folder}/standard_waste_libcxx" DEPENDS ../waste/standard_waste.cpp ../waste/changes.h ../host.h
    COMMAND "${MI_CLANG}" -std=c++20 -O1 -g -nostdinc++ -nostdlib++ -isystem "${libcxx_headers}"
            "${here}/../waste/standard_waste.cpp" -l:libc++.so.1 -l:libc++abi.so.1 -o "${folder}/standard_waste_libcxx")
  list(APPEND programs "${folder}/standard_waste_libcxx")
endif()
add_custom_target(other_waste DEPENDS ${programs})
add_dependencies(test_programs other_waste)
