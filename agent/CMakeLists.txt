# Runs as the step's user, and knows no Slurm.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(fabric-check-agent ${sources})
target_link_libraries(fabric-check-agent PRIVATE fc_doctor own_runtime)
install(TARGETS fabric-check-agent DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/fabric-check)
