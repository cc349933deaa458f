# NVIDIA's math library, which is taken at build time and kept in lib/wavejit. Without it wavejit
# has no NVIDIA device.
option(WAVEJIT_NVIDIA "Compile for NVIDIA's GPUs, if libdevice is found" ON)
set(WAVEJIT_CUDA "" CACHE PATH "A CUDA toolkit, for libdevice")
set(WAVEJIT_CUDA_ROOTS ${WAVEJIT_CUDA} $ENV{CUDA_PATH} $ENV{CUDA_HOME} /usr/local/cuda
  ${PROJECT_SOURCE_DIR}/.deps/cuda $ENV{CONDA_PREFIX})

set(WAVEJIT_CUDA_FILES "")
set(WAVEJIT_HAS_LIBDEVICE false)
set(WAVEJIT_HAS_CUDA_TOOLS false)
if(WAVEJIT_NVIDIA)
  find_file(WAVEJIT_LIBDEVICE libdevice.10.bc PATHS ${WAVEJIT_CUDA_ROOTS} NO_DEFAULT_PATH
    PATH_SUFFIXES nvvm/libdevice)
endif()
if(WAVEJIT_NVIDIA AND WAVEJIT_LIBDEVICE)
  set(WAVEJIT_CUDA_FILES ${WAVEJIT_LIBDEVICE})
  set(WAVEJIT_HAS_LIBDEVICE true)
  configure_file(${WAVEJIT_LIBDEVICE} ${WAVEJIT_RESOURCES}/bitcode/libdevice.bc COPYONLY)
  file(CONFIGURE OUTPUT ${WAVEJIT_RESOURCES}/notices/libdevice/NOTICE CONTENT [=[
bitcode/libdevice.bc is libdevice.10.bc from NVIDIA's CUDA Toolkit, unchanged. It is NVIDIA's, under
the CUDA Toolkit End User License Agreement (https://docs.nvidia.com/cuda/eula/), whose Attachment A
lets it be distributed as part of an application. It is here for wavejit's use alone, and wavejit's
own terms do not apply to it.
]=])
  # Only tests and benchmarks use these.
  set(search PATHS ${WAVEJIT_CUDA_ROOTS} NO_DEFAULT_PATH)
  set(platform targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
  find_program(WAVEJIT_PTXAS ptxas ${search} PATH_SUFFIXES bin)
  find_path(WAVEJIT_CUDA_HEADERS cuda.h ${search} PATH_SUFFIXES include ${platform}/include)
  find_library(WAVEJIT_NVRTC NAMES nvrtc libnvrtc.so.13 NAMES_PER_DIR ${search}
    PATH_SUFFIXES lib64 lib)
  if(WAVEJIT_PTXAS AND WAVEJIT_CUDA_HEADERS AND WAVEJIT_NVRTC)
    set(WAVEJIT_HAS_CUDA_TOOLS true)
  endif()
else()
  message(STATUS "wavejit: building without libdevice, and so without the NVIDIA device")
  file(REMOVE_RECURSE ${WAVEJIT_RESOURCES}/bitcode/libdevice.bc ${WAVEJIT_RESOURCES}/notices/libdevice)
endif()
