cmake_minimum_required(VERSION 3.25)
project(tutorial C CXX)

if(NOT TARGET wavejit::wavejit)
  find_package(wavejit 0.1 REQUIRED)
endif()

add_executable(constants constants.cpp)
target_link_libraries(constants PRIVATE wavejit::wavejit)
wavejit_embed_kernels(constants embedded FILES kernels/smooth.hip)

foreach(step first_kernel streams mistakes ahead_of_time tuning)
  add_executable(${step} ${step}.cpp)
  target_link_libraries(${step} PRIVATE wavejit::wavejit)
endforeach()
wavejit_embed_kernels(ahead_of_time embedded FILES kernels/smooth.hip)
wavejit_embed_kernels(tuning embedded FILES kernels/smooth.hip)

add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE wavejit::wavejit)
wavejit_embed_kernels(from_c embedded FILES kernels/smooth.hip LANGUAGE C)
