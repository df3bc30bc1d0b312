cmake_minimum_required(VERSION 3.24...4.1)
project(nextgram LANGUAGES CXX)

option(NEXTGRAM_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${NEXTGRAM_WERROR})

find_package(Threads REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS cpp/nextgram/*.cpp)
add_library(nextgram STATIC ${engine_sources})
target_include_directories(nextgram PUBLIC cpp)
target_link_libraries(nextgram PUBLIC Threads::Threads)
# Fused multiply-adds would make results depend on the processor.
target_compile_options(nextgram PUBLIC -Wall -Wextra -Wpedantic -ffp-contract=off)
# The neural kernels promise float32 rounding only, and need these for their loops to vectorise.
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/nextgram/kernels/*.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS
  "-ffp-contract=fast;-fno-math-errno;-fno-trapping-math;-fopenmp-simd")

file(GLOB glue_sources CONFIGURE_DEPENDS src/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${glue_sources})
target_link_libraries(_core PRIVATE nextgram)
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
target_precompile_headers(_core PRIVATE <pybind11/pybind11.h> <pybind11/numpy.h> <pybind11/stl.h>)
install(TARGETS _core DESTINATION nextgram)
