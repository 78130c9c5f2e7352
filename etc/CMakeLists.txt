# Examples only: nothing is checked until an administrator enables the plugin.
install(FILES fabric-check.conf plugstack.conf DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
