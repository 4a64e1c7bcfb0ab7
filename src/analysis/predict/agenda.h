/* A binary heap of the times at which actors next do something. */
#pragma once

#include <glib.h>
#include <math.h>

typedef struct Appointment {
    double time_ns;
    int actor;
} Appointment;

/* `items` has room for one for each actor. */
typedef struct Agenda {
    Appointment *items;
    int count;
} Agenda;

static inline double agenda_next_ns(const Agenda *agenda)
{
    return agenda->count ? agenda->items[0].time_ns : INFINITY;
}

static inline void agenda_add(Agenda *agenda, double time_ns, int actor)
{
    int i = agenda->count++;
    for (; i > 0 && agenda->items[(i - 1) / 2].time_ns > time_ns; i = (i - 1) / 2)
        agenda->items[i] = agenda->items[(i - 1) / 2];
    agenda->items[i] = (Appointment){time_ns, actor};
}

/* Removes the earliest, and returns its actor. */
static inline int agenda_take(Agenda *agenda)
{
    Appointment *items = agenda->items;
    int actor = items[0].actor, i = 0;
    Appointment last = items[--agenda->count];
    for (int child; (child = 2 * i + 1) < agenda->count; i = child) {
        child += child + 1 < agenda->count && items[child + 1].time_ns < items[child].time_ns;
        if (items[child].time_ns >= last.time_ns)
            break;
        items[i] = items[child];
    }
    items[i] = last;
    return actor;
}
