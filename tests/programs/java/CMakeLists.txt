file(GLOB sources CONFIGURE_DEPENDS *.java "${PROJECT_SOURCE_DIR}/tests/examples/*.java" "${PROJECT_SOURCE_DIR}/tests/bench/*.java")
add_custom_command(OUTPUT Holdings.class DEPENDS ${sources}
                   COMMAND "${JAVAC}" -Xlint:all -Werror -g -d . ${sources} VERBATIM)
add_custom_target(java_programs DEPENDS Holdings.class)
add_dependencies(test_programs java_programs libmi_jvm)
