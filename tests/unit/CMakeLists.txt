find_package(GTest 1.11 REQUIRED)
add_subdirectory(stand_ins)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *_test.cc)
add_executable(unit_tests ${unit_sources})
target_include_directories(unit_tests PRIVATE .)
get_property(folders GLOBAL PROPERTY fabric_check_folders)
target_link_libraries(unit_tests PRIVATE ${folders} GTest::gmock GTest::gtest_main)
# GoogleTest's headers take longer to compile than any file here, and optimising would triple that.
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(unit_tests PRIVATE -O0 -U_FORTIFY_SOURCE
                       $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_compile_definitions(unit_tests PRIVATE
  STAND_INS="${CMAKE_CURRENT_BINARY_DIR}/stand_ins/files"
  EXAMPLE_CONFIGURATION="${PROJECT_SOURCE_DIR}/etc")
add_dependencies(unit_tests stand_ins)
add_test(NAME unit COMMAND unit_tests)
