foreach(server redis nginx postgres)
  add_test(NAME Servers.${server} COMMAND "${PROJECT_SOURCE_DIR}/scripts/soak" 30 ${server})
  set_tests_properties(Servers.${server} PROPERTIES LABELS system TIMEOUT 600 ENVIRONMENT "MI_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

# With this build's warning flags, so that ccache has the results.
add_test(NAME Install COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install" -DMI_WARNINGS_AS_ERRORS=${MI_WARNINGS_AS_ERRORS})
set_tests_properties(Install PROPERTIES LABELS system TIMEOUT 1200 SKIP_RETURN_CODE 77)

add_test(NAME Tarball COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/tarball")
add_test(NAME Manual.SamplesStillWork COMMAND "${PROJECT_SOURCE_DIR}/scripts/samples" --check)
set_tests_properties(Tarball Manual.SamplesStillWork PROPERTIES LABELS system TIMEOUT 1200 SKIP_RETURN_CODE 77
                     ENVIRONMENT "MI_BUILD=${PROJECT_BINARY_DIR}")

# The install test builds this by itself. Here it gets the project's warnings, and an entry for clang-tidy.
add_library(hooks_user OBJECT hooks_user/hooks_user.c)
target_link_libraries(hooks_user PRIVATE mi::hooks)
