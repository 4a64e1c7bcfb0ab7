"""Presents 50 times through a function that only eglGetProcAddress gives."""

import ctypes
import time
from ctypes import byref, c_int, c_ulong, c_void_p

RED_SIZE, NONE, CLIENT_VERSION = 0x3024, 0x3038, 0x3098

egl, x11 = ctypes.CDLL("libEGL.so.1"), ctypes.CDLL("libX11.so.6")
for function in (x11.XOpenDisplay, egl.eglGetDisplay, egl.eglCreateWindowSurface,
                 egl.eglCreateContext, egl.eglGetProcAddress):
    function.restype = c_void_p
server = c_void_p(x11.XOpenDisplay(None))
root = c_ulong(x11.XDefaultRootWindow(server))
window = c_ulong(x11.XCreateSimpleWindow(server, root, 0, 0, 64, 64, 0, c_ulong(0), c_ulong(0)))
x11.XMapWindow(server, window)
x11.XSync(server, 0)

display, config = c_void_p(egl.eglGetDisplay(server)), c_void_p()
egl.eglInitialize(display, None, None)
egl.eglChooseConfig(display, (c_int * 3)(RED_SIZE, 8, NONE), byref(config), 1, byref(c_int()))
surface = c_void_p(egl.eglCreateWindowSurface(display, config, window, None))
context = c_void_p(egl.eglCreateContext(display, config, None,
                                        (c_int * 3)(CLIENT_VERSION, 2, NONE)))
egl.eglMakeCurrent(display, surface, surface, context)
swap = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_int)(
    egl.eglGetProcAddress(b"eglSwapBuffersWithDamageKHR"))
for _ in range(50):
    time.sleep(0.016)
    assert swap(display, surface, None, 0)
