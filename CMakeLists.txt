cmake_minimum_required(VERSION 3.25)
project(wavejit VERSION 0.1.0 LANGUAGES C CXX)

option(WAVEJIT_BUILD_TESTS "Build the tests, the demo and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WAVEJIT_WERROR "Treat compiler warnings as errors" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${WAVEJIT_WERROR}>:-Werror>)
# -O3 costs build time, and the time that matters is spent in LLVM and in kernels.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

include(cmake/Llvm.cmake)
include(cmake/Rocm.cmake)

add_subdirectory(passes)
add_subdirectory(runtime)
include(cmake/Package.cmake)

if(WAVEJIT_BUILD_TESTS)
  enable_testing()
  find_library(WAVEJIT_HIPRTC hiprtc PATHS ${WAVEJIT_ROCM_LIBRARIES} NO_DEFAULT_PATH REQUIRED)
  add_subdirectory(passes/plugin)
  add_subdirectory(kernels)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
