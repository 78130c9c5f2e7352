# Each folder is one target, and names all that it may use. Nothing here knows Slurm.
function(add_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/libprobe/${name}/*.cc)
  add_library(fc_${name} STATIC ${sources})
  list(TRANSFORM ARGN PREPEND fc_)
  target_link_libraries(fc_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY fabric_check_folders fc_${name})
endfunction()

# Root may run these.
add_folder(base)
target_include_directories(fc_base PUBLIC . include ${PROJECT_SOURCE_DIR})
target_link_libraries(fc_base PUBLIC Threads::Threads nlohmann_json::nlohmann_json fmt::fmt-header-only
                      ${CMAKE_DL_LIBS})
add_folder(findings base)
add_folder(policy findings)
add_folder(node policy)
add_folder(protocol node)

# These read what a user controls, and run as that user.
add_folder(program policy)
add_folder(facts program node protocol)
add_folder(checks facts)
add_folder(step checks)

# The installed tree is relocatable, so each binary finds the others from its own place.
function(relative_libexec_path result from)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH path ${from} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/fabric-check)
  set(${result} ${path} PARENT_SCOPE)
endfunction()

# These serve the command and the library.
foreach(folder input diagnose site doctor api)
  add_subdirectory(${folder})
endforeach()
