"""Loads SDL, starts it a while later, and presents 50 times with its software renderer."""

import ctypes
import time
from ctypes import c_void_p

INIT_VIDEO, RENDERER_SOFTWARE = 0x20, 1

sdl = ctypes.CDLL("libSDL2-2.0.so.0")
sdl.SDL_CreateWindow.restype = sdl.SDL_CreateRenderer.restype = c_void_p
time.sleep(0.2)
sdl.SDL_Init(INIT_VIDEO)
window = c_void_p(sdl.SDL_CreateWindow(b"test", 0, 0, 64, 64, 0))
renderer = c_void_p(sdl.SDL_CreateRenderer(window, -1, RENDERER_SOFTWARE))
time.sleep(0.2)
for _ in range(50):
    sdl.SDL_RenderPresent(renderer)
    time.sleep(0.005)
