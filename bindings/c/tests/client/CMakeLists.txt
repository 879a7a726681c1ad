# Programs that use the installed package, as a framework would.
cmake_minimum_required(VERSION 3.16)
project(clients LANGUAGES C CXX)

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

find_package(traccc_rs 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(threads threads.cpp)
target_link_libraries(threads PRIVATE traccc_rs::traccc Threads::Threads)
add_executable(errors errors.c)
target_link_libraries(errors PRIVATE traccc_rs::traccc)
