add_library(wavejit_parsers STATIC parsers.cpp ${PROJECT_SOURCE_DIR}/runtime/hiprtc/options.cpp)
target_link_libraries(wavejit_parsers PUBLIC wavejit_cli_input wavejit_courier_input wavejit_scoped
  PRIVATE LLVMTargetParser)

add_test_program(wavejit_property_tests seeded)
target_link_libraries(wavejit_property_tests PRIVATE wavejit_parsers)

add_executable(wavejit-fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(wavejit-fuzzer PRIVATE wavejit_parsers)
target_link_options(wavejit-fuzzer PRIVATE -fsanitize=fuzzer)
