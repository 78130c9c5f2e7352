add_subdirectory(unit)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/bench/CMakeLists.txt)
  add_subdirectory(bench)
endif()
# libFuzzer comes with clang, and finds little without the sanitizers.
if(FABRIC_CHECK_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(fuzz)
endif()
