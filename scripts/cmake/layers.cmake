# A layer is a folder and a target. Its headers are reached as "FOLDER/file.h" through a link that only
# the targets using it have on their include path, so an include against the layer order fails to build.

function(mi_expose target scope path name)
  set(root "${PROJECT_BINARY_DIR}/layers/${target}")
  get_filename_component(parent "${root}/${name}" DIRECTORY)
  file(MAKE_DIRECTORY "${parent}")
  file(CREATE_LINK "${path}" "${root}/${name}" SYMBOLIC)
  target_include_directories(${target} ${scope} "${root}")
endfunction()

# mi_layer(FOLDER USES target...) makes the static library mi_FOLDER from every source in FOLDER.
function(mi_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(mi_${folder} STATIC ${sources})
  mi_expose(mi_${folder} PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/${folder}" "${folder}")
  target_link_libraries(mi_${folder} PUBLIC ${layer_USES})
endfunction()
