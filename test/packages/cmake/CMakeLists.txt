cmake_minimum_required(VERSION 3.20)
project(consumer CXX)

foreach(other IN ITEMS 999 "0...<${version}")
  find_package(tricolor ${other} QUIET)
  if(tricolor_FOUND)
    message(FATAL_ERROR "tricolor ${tricolor_VERSION} was accepted as ${other}")
  endif()
endforeach()
find_package(tricolor 0.0.1 REQUIRED)
find_package(tricolor 0...${version} REQUIRED)
find_package(tricolor ${version} EXACT REQUIRED)

add_executable(program main.cpp)
target_link_libraries(program PRIVATE tricolor::tricolor)

add_executable(precompiled main.cpp)
target_link_libraries(precompiled PRIVATE tricolor::precompiled)

add_library(cxx23 OBJECT cxx23.cpp)
set_target_properties(cxx23 PROPERTIES CXX_STANDARD 23)
target_link_libraries(cxx23 PRIVATE tricolor::tricolor)
