"""Loads SDL, starts it a while later, and presents 50 times with the function that is its argument:
that of the software renderer, or of a window's surface."""

import ctypes
import sys
import time
from ctypes import c_void_p

INIT_VIDEO, RENDERER_SOFTWARE = 0x20, 1

sdl = ctypes.CDLL("libSDL2-2.0.so.0")
sdl.SDL_CreateWindow.restype = sdl.SDL_CreateRenderer.restype = c_void_p
time.sleep(0.2)
sdl.SDL_Init(INIT_VIDEO)
window = c_void_p(sdl.SDL_CreateWindow(b"test", 0, 0, 64, 64, 0))
if sys.argv[1] == "SDL_RenderPresent":
    target = c_void_p(sdl.SDL_CreateRenderer(window, -1, RENDERER_SOFTWARE))
else:
    sdl.SDL_GetWindowSurface(window)
    target = window
time.sleep(0.2)
for _ in range(50):
    sdl[sys.argv[1]](target)
    time.sleep(0.005)
