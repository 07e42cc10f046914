# These let the compiler vectorise the scalar formulas of numerics/. None reorders arithmetic.
set(THEO_VECTOR_OPTIONS -O3 -fno-math-errno -fno-trapping-math)

add_subdirectory(pricing)
add_subdirectory(cpu)
add_subdirectory(dispatch)
