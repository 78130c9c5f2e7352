foreach(program simulate growth)
  add_executable(${program} ${program}.cc)
  target_link_libraries(${program} PRIVATE fc_step)
endforeach()

add_library(stopwatch MODULE stopwatch.c)
set_target_properties(stopwatch PROPERTIES PREFIX "" C_VISIBILITY_PRESET default)
target_include_directories(stopwatch SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
target_link_libraries(stopwatch PRIVATE ${CMAKE_DL_LIBS})

add_custom_target(benchmarks DEPENDS simulate growth stopwatch)
