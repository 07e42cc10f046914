# Someone else's project, which takes the client from THEO_URL or else from an installed tree.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(THEO_URL)
  include(FetchContent)
  FetchContent_Declare(theo GIT_REPOSITORY "${THEO_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(theo)
else()
  find_package(theo 0.1 REQUIRED)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE theo::client)
