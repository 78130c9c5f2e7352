find_package(GTest 1.11 REQUIRED)
add_subdirectory(stand_ins)

file(GLOB unit_sources CONFIGURE_DEPENDS *.cc)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE probe_core GTest::gmock GTest::gtest_main)
# Optimising the tests themselves would triple the time that they take to compile.
target_compile_options(unit_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
target_compile_definitions(unit_tests PRIVATE
  STAND_INS="${CMAKE_CURRENT_BINARY_DIR}/stand_ins/files"
  EXAMPLE_CONFIGURATION="${PROJECT_SOURCE_DIR}/etc")
add_dependencies(unit_tests stand_ins)
add_test(NAME unit COMMAND unit_tests)
