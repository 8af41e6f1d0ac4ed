# Joins the files in web/ into one document, and writes the source that defines page_frame.h's names.
# Usage: cmake -DOUTPUT=page_frame.cpp -P embed.cmake
cmake_minimum_required(VERSION 3.22)
set(web "${CMAKE_CURRENT_LIST_DIR}/web")

function(read_all result)
  foreach(path IN LISTS ARGN)
    file(READ "${path}" text)
    string(APPEND all "\n${text}")
  endforeach()
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

# A Content-Security-Policy wants the hash in base64, and CMake gives it in hexadecimal.
function(policy_hash result text)
  set(digits "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
  string(SHA256 hex "${text}")
  foreach(start RANGE 0 63 3)
    string(SUBSTRING "${hex}00" ${start} 3 twelve_bits)
    foreach(shift 6 0)
      math(EXPR value "(0x${twelve_bits} >> ${shift}) & 63")
      string(SUBSTRING "${digits}" ${value} 1 digit)
      string(APPEND encoded "${digit}")
    endforeach()
  endforeach()
  string(SUBSTRING "${encoded}" 0 43 encoded)
  set(${result} "'sha256-${encoded}='" PARENT_SCOPE)
endfunction()

file(GLOB sheets "${web}/*.css")
read_all(style ${sheets})

# The modules become one, so their top-level names must differ, and only main.js may use another's at load.
file(GLOB modules "${web}/*.js")
list(REMOVE_ITEM modules "${web}/main.js")
read_all(script ${modules} "${web}/main.js")
string(REGEX REPLACE "\nimport [^;]*;" "" script "${script}")
string(REPLACE "\nexport " "\n" script "${script}")

policy_hash(style_hash "${style}")
policy_hash(script_hash "${script}")
set(connections ")embedded\";\nconst char* const mi::page_before_data = R\"embedded(")
set(data ")embedded\";\nconst char* const mi::page_after_data = R\"embedded(")
file(READ "${web}/page.html" page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE "${OUTPUT}" "#include \"outputs/page/page_frame.h\"\n"
                       "const char* const mi::page_before_connections = R\"embedded(${page})embedded\";\n")
