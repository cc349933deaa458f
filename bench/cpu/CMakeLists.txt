# Debian's ocl-icd-opencl-dev is enough to build this. PoCL is only looked for when it runs.
find_package(OpenCL)
find_package(TBB REQUIRED)
if(NOT OpenCL_FOUND)
  return()
endif()

add_executable(wavejit_cpu_bench ../main.cpp cpu_bench.cpp opencl_peer.cpp)
set_target_properties(wavejit_cpu_bench PROPERTIES OUTPUT_NAME wavejit-cpu-bench)
target_link_libraries(wavejit_cpu_bench PRIVATE wavejit_kernels OpenCL::OpenCL TBB::tbb
  benchmark::benchmark)
target_compile_definitions(wavejit_cpu_bench PRIVATE CL_TARGET_OPENCL_VERSION=300
  POCL_VENDORS="${PROJECT_SOURCE_DIR}/.deps/pocl/etc/OpenCL/vendors"
  HIP_AS_OPENCL="${CMAKE_CURRENT_SOURCE_DIR}/hip_as_opencl.cl")
