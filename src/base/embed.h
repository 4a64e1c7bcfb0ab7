/* Builds files into the program. */
#pragma once

/* Declares name_start and name_end around the bytes of a file that web/ has built. */
#define EMBED(name, file)                                                                          \
    extern const char name##_start[], name##_end[];                                                \
    __asm__(".pushsection .rodata\n" #name "_start:\n.incbin \"" WEB_BUNDLE "/" file "\"\n" #name  \
            "_end:\n.popsection")
