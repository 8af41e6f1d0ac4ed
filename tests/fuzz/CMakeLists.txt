add_executable(fuzz_snapshot fuzz_snapshot.cpp)
target_link_libraries(fuzz_snapshot PRIVATE mi_cli)
target_link_options(fuzz_snapshot PRIVATE -fsanitize=fuzzer)
