# Where there is no nvcc, each folder links a stand-in that says so at run time.
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--compress-mode=size>")
foreach(folder runtime pricing linear gas)
  add_subdirectory(${folder})
endforeach()
