include(../scripts/cmake/embedded_libraries.cmake)
mi_in_process_options()

set(CMAKE_UNITY_BUILD ${MI_UNITY})
mi_layer(system)
mi_layer(format USES mi_system zstd::embedded)
mi_layer(unwind USES mi_system libunwind::embedded)
mi_layer(declared USES mi_unwind mi_format)
mi_layer(ledger USES mi_declared jemalloc::embedded)
mi_layer(waits USES mi_system)
mi_layer(freeze USES mi_waits)
mi_layer(scan USES mi_ledger mi_freeze)
mi_layer(control USES mi_scan)

# These have many private variables with short names, or are on the path of each allocation.
set_target_properties(mi_unwind mi_declared mi_ledger mi_control PROPERTIES UNITY_BUILD OFF)

# mi-scan, which reads a process from outside.
mi_layer(outside/glibc_heap USES mi_scan)
mi_layer(outside/replica USES mi_glibc_heap mi_shared)
mi_layer(outside/attach USES mi_replica mi_control)
mi_layer(outside/core_file USES mi_replica)
add_executable(mi-scan outside/main.cpp)
set_target_properties(mi-scan PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
target_link_libraries(mi-scan PRIVATE mi_attach mi_core_file)
target_link_options(mi-scan PRIVATE -pie -static-libstdc++ -static-libgcc
                    "LINKER:-Ttext-segment=${arch_scanner_address},-z,now,--gc-sections,--build-id")
install(TARGETS mi-scan RUNTIME DESTINATION "${CMAKE_INSTALL_LIBDIR}")
