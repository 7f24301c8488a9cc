# Most of a file's compile time goes into the standard library's and fmt's headers. So under CMAKE_UNITY_BUILD,
# which the presets set, the files of each folder of a target are compiled as one. Names in their anonymous
# namespaces must then differ. Folders with little to compile join a neighbour.
function(headrace_unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    get_filename_component(path ${source} ABSOLUTE)
    # Highway has a file include itself once for each instruction set.
    file(STRINGS ${path} includes_itself REGEX "foreach_target\\.h" LIMIT_COUNT 1)
    if(NOT includes_itself)
      get_filename_component(folder ${path} DIRECTORY)
      string(REGEX REPLACE "/src/backend/cuda/.*" "/cuda" folder ${folder})
      string(REGEX REPLACE "/src/codecs/webp$" "/codecs" folder ${folder})
      string(REGEX REPLACE "/src/ops(/.*)?$" "/graph" folder ${folder})
      get_filename_component(folder ${folder} NAME)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    endif()
  endforeach()
endfunction()
