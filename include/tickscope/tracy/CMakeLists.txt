# Lets this folder stand in for Tracy's source, in add_subdirectory and FetchContent.
include("${CMAKE_CURRENT_LIST_DIR}/TracyConfig.cmake")
