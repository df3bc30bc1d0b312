find_package(doctest CONFIG REQUIRED)

add_library(samples STATIC samples.cpp)
target_link_libraries(samples PUBLIC nextgram)

file(GLOB test_sources CONFIGURE_DEPENDS test_*.cpp)
add_executable(engine_tests ${test_sources})
target_link_libraries(engine_tests PRIVATE samples doctest::doctest)

add_executable(exchange exchange.cpp)
target_link_libraries(exchange PRIVATE samples)
