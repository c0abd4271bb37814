cmake_minimum_required(VERSION 3.19)
project(consumer CXX)

foreach(other IN ITEMS 0.0.1 999 "0...<${version}")
  find_package(tricolor ${other} QUIET)
  if(tricolor_FOUND)
    message(FATAL_ERROR "tricolor ${tricolor_VERSION} was accepted as ${other}")
  endif()
endforeach()
find_package(tricolor 0...${version} REQUIRED)
find_package(tricolor ${version} EXACT REQUIRED)

add_executable(program main.cpp)
target_link_libraries(program PRIVATE tricolor::tricolor)
