# An overlay port, which installs the checkout that it lies in.
get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(share "${CURRENT_PACKAGES_DIR}/share/${PORT}")

file(INSTALL "${SOURCE_PATH}/include/tricolor" DESTINATION "${CURRENT_PACKAGES_DIR}/include")
file(INSTALL "${SOURCE_PATH}/LICENSE" DESTINATION "${share}" RENAME copyright)

set(version "${VERSION}")
set(boost_version 1.74)
set(cmake_includedir [[${CMAKE_CURRENT_LIST_DIR}/../../include]])
foreach(name tricolor-config tricolor-config-version)
  configure_file("${SOURCE_PATH}/packaging/${name}.cmake.in" "${share}/${name}.cmake" @ONLY)
endforeach()
