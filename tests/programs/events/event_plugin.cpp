/* A library that reports one literal, which is given at build time. */
#include <pix3.h>

#ifndef NAME
#define NAME "plugin"
#endif

/* Inline, so that a static in the header's code would become a unique symbol and pin the library.
 */
inline void report_inline()
{
    PIXSetMarker(0, NAME);
}

extern "C" void report()
{
    report_inline();
}
