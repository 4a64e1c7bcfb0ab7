#version 450

layout(location = 0) in vec4 point;
layout(location = 0) out float brightness;

void main()
{
    gl_Position = vec4(point.xy, 0, 1);
    gl_PointSize = point.z;
    brightness = point.w;
}
