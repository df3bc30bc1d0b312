target_compile_options(nextgram PUBLIC -fsanitize=fuzzer-no-link)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(fuzz_support STATIC ${support_sources})
target_link_libraries(fuzz_support PUBLIC nextgram)

file(GLOB fuzzers CONFIGURE_DEPENDS *.cpp)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
