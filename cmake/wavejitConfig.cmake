include(${CMAKE_CURRENT_LIST_DIR}/wavejitTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/embed/wavejitEmbed.cmake)
