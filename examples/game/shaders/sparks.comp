#version 450
/* Moves the sparks of a fountain. Each is a place on the map, a size and a brightness. */

layout(local_size_x = 64) in;
layout(binding = 0) buffer Sparks { vec4 sparks[]; };
layout(push_constant) uniform Moment { float time; };

void main()
{
    float seed = float(gl_GlobalInvocationID.x);
    float age = fract(time + seed * 0.618);
    vec2 place = vec2(0);
    vec2 speed = vec2(cos(seed), sin(seed));
    for (int step = 0; step < 16; step++) {
        speed += 0.2 * age * sin(7 * place.yx + time);
        place += speed * age / 16;
    }
    sparks[gl_GlobalInvocationID.x] = vec4(place, 1, 1 - age);
}
