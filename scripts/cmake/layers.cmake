# A layer is a folder and a target. Its headers are reached as "FOLDER/file.h" through a link that only
# the targets using it have on their include path, so an include against the layer order fails to build.

function(mi_expose target scope path name)
  set(root "${PROJECT_BINARY_DIR}/layers/${target}")
  get_filename_component(parent "${root}/${name}" DIRECTORY)
  file(MAKE_DIRECTORY "${parent}")
  file(CREATE_LINK "${path}" "${root}/${name}" SYMBOLIC)
  target_include_directories(${target} ${scope} "${root}")
endfunction()

# mi_layer(FOLDER USES target...) makes the static library mi_NAME, where NAME is the last part of FOLDER. It has
# every source in FOLDER and in arch/PROCESSOR/NAME. The headers of the second are reached as "arch/NAME/file.h".
function(mi_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES")
  get_filename_component(name "${folder}" NAME)
  set(arch_folder "${CMAKE_CURRENT_SOURCE_DIR}/arch/${CMAKE_SYSTEM_PROCESSOR}/${name}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${arch_folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(mi_${name} STATIC ${sources})
  mi_expose(mi_${name} PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/${folder}" "${folder}")
  if(EXISTS "${arch_folder}")
    mi_expose(mi_${name} PUBLIC "${arch_folder}" "arch/${name}")
  endif()
  set_property(DIRECTORY APPEND PROPERTY MI_LAYERS mi_${name})
  target_link_libraries(mi_${name} PUBLIC ${layer_USES})
endfunction()
