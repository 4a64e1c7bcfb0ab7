/* Points and directions in space. Y is up. */
#pragma once

typedef struct Vector {
    float x;
    float y;
    float z;
} Vector;

static inline Vector vector_add(Vector a, Vector b)
{
    return (Vector){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline Vector vector_subtract(Vector a, Vector b)
{
    return (Vector){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline Vector vector_scale(Vector a, float factor)
{
    return (Vector){a.x * factor, a.y * factor, a.z * factor};
}

static inline float vector_dot(Vector a, Vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}
