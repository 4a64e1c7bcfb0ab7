# What the libraries inside a title share.
file(GLOB sources CONFIGURE_DEPENDS *.c ../../cfi/*.c)
add_library(target_common OBJECT ${sources})
tickscope_freestanding(target_common)
