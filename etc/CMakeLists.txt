# Examples only: nothing is checked until an administrator enables the plugin.
install(FILES fabric-check.conf plugstack.conf logrotate.conf monitoring/alerts.yml
              monitoring/dashboard.json
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
