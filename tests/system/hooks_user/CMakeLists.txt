# A project of its own, which tests/system/install builds against what it has installed.
cmake_minimum_required(VERSION 3.22)
project(hooks_user C)
find_package(mi-hooks 0.1 REQUIRED)
add_executable(hooks_user hooks_user.c)
target_link_libraries(hooks_user PRIVATE mi::hooks)
