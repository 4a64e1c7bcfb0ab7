/* These files call the driver only for the layer's own objects, and never pass on a call of the
 * title's. --memory knows them by this section, and charges the title with nothing below them. */
SECTIONS
{
    .tickscope_own_work : {
        *batch_timers.c.o(.text .text.*)
        *collector.c.o(.text .text.*)
        *family.c.o(.text .text.*)
        *recording.c.o(.text .text.*)
    }
}
INSERT AFTER .text;
