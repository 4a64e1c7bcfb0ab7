/* Draws frames with debug groups through EGL, without a display, and prints all that it can see of
 * the context's state and errors. It loads libEGL privately, as SDL does.
 *
 *     gl_frames core|compatibility|es|offscreen FRAMES
 */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SIDE 256
#define HEAVY_FRAME 5

static PFNEGLGETPROCADDRESSPROC look_up;
#define CALL(name, ...) ((typeof(name) *)look_up(#name))(__VA_ARGS__)

static int message_count;

static void count_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                          const GLchar *message, const void *context)
{
    (void)source, (void)id, (void)severity, (void)length, (void)message, (void)context;
    message_count += type == GL_DEBUG_TYPE_ERROR;
}

static void make_program(int is_es)
{
    const char *texts[] = {
        "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3. : -1., "
        "gl_VertexID == 2 ? 3. : -1., 0., 1.); }",
        "precision highp float; out vec4 color; void main() { float x = gl_FragCoord.x; "
        "for (int i = 0; i < 8; i++) x = sin(x) + 1.; color = vec4(x); }"};
    GLuint program = CALL(glCreateProgram), array;
    for (int i = 0; i < 2; i++) {
        GLuint shader = CALL(glCreateShader, i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        const char *parts[] = {is_es ? "#version 300 es\n" : "#version 330\n", texts[i]};
        CALL(glShaderSource, shader, 2, parts, NULL);
        CALL(glCompileShader, shader);
        CALL(glAttachShader, program, shader);
    }
    CALL(glLinkProgram, program);
    CALL(glUseProgram, program);
    CALL(glGenVertexArrays, 1, &array);
    CALL(glBindVertexArray, array);
    CALL(glEnable, GL_BLEND);
    CALL(glBlendFunc, GL_ONE, GL_ONE);
}

static void push(const char *name, int length)
{
    CALL(glPushDebugGroup, GL_DEBUG_SOURCE_APPLICATION, 0, length, name);
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void draw(int frame)
{
    push("Scene", -1);
    push("Shadows, and text past the length", 7);
    CALL(glDrawArrays, GL_TRIANGLES, 0, 3);
    CALL(glPopDebugGroup);
    if (frame == HEAVY_FRAME) {
        CALL(glFinish);
        double before_ms = now_ms();
        push("Heavy 100%d", -1);
        CALL(glFinish);
        double begin_ms = now_ms();
        CALL(glDrawArraysInstanced, GL_TRIANGLES, 0, 3, 20);
        CALL(glFinish);
        double end_ms = now_ms();
        CALL(glPopDebugGroup);
        CALL(glFinish);
        fprintf(stderr, "heavy %f %f %f %f\n", before_ms, begin_ms, end_ms, now_ms());
    }
    CALL(glPopDebugGroup);
}

/* Each is an error, which the title reads only after the swap. */
static void make_mistakes(void)
{
    CALL(glPopDebugGroup);
    CALL(glPushDebugGroup, GL_DEBUG_SOURCE_API, 0, -1, "Refused");
}

/* The old profile lets a title choose the names of queries. */
static void use_old_features(int frame)
{
    GLuint query = 40 + frame, sample_count = 0;
    printf("is a query: %d\n", CALL(glIsQuery, 64));
    CALL(glBeginQuery, GL_SAMPLES_PASSED, query);
    CALL(glDrawArrays, GL_TRIANGLES, 0, 3);
    CALL(glEndQuery, GL_SAMPLES_PASSED);
    CALL(glGetQueryObjectuiv, query, GL_QUERY_RESULT, &sample_count);
    printf("samples: %u\n", sample_count);
    CALL(glDeleteQueries, 2, (GLuint[]){query, 63});
}

int main(int count, char **arguments)
{
    const char *mode = arguments[1];
    int is_es = !strcmp(mode, "es"), is_old = !strcmp(mode, "compatibility");
    int has_query_buffer = !strcmp(mode, "core");
    look_up = dlsym(dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL), "eglGetProcAddress");
    EGLDisplay display = CALL(eglGetPlatformDisplay, EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    CALL(eglInitialize, display, NULL, NULL);
    CALL(eglBindAPI, is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
    EGLConfig config;
    CALL(eglChooseConfig, display,
         (EGLint[]){EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                    is_es ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT, EGL_NONE},
         &config, 1, &count);
    EGLSurface surface = CALL(eglCreatePbufferSurface, display, config,
                              (EGLint[]){EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE});
    EGLContext context =
        CALL(eglCreateContext, display, config, NULL,
             (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, is_es ? 2 : 3,
                        is_old ? EGL_CONTEXT_OPENGL_PROFILE_MASK : EGL_NONE,
                        EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT, EGL_NONE});
    if (!CALL(eglMakeCurrent, display, surface, surface, context))
        return 1;
    CALL(glEnable, GL_DEBUG_OUTPUT);
    CALL(glDebugMessageCallback, count_message, NULL);
    make_program(is_es);

    GLuint buffer = 0, contents[4] = {1, 2, 3, 4};
    if (has_query_buffer) {
        CALL(glGenBuffers, 1, &buffer);
        CALL(glBindBuffer, GL_QUERY_BUFFER, buffer);
        CALL(glBufferData, GL_QUERY_BUFFER, sizeof contents, contents, GL_STATIC_READ);
    }
    for (int frame = 0; frame < atoi(arguments[2]); frame++) {
        draw(frame);
        if (frame % 3 == 0)
            make_mistakes();
        if (strcmp(mode, "offscreen") != 0)
            CALL(eglSwapBuffers, display, surface);
        GLint depth = 0, binding = 0;
        CALL(glGetIntegerv, GL_DEBUG_GROUP_STACK_DEPTH, &depth);
        if (has_query_buffer) {
            CALL(glGetIntegerv, GL_QUERY_BUFFER_BINDING, &binding);
            CALL(glGetBufferSubData, GL_QUERY_BUFFER, 0, sizeof contents, contents);
        }
        if (is_old) {
            CALL(glFinish);
            CALL(eglMakeCurrent, display, NULL, NULL, NULL);
            CALL(eglMakeCurrent, display, surface, surface, context);
            use_old_features(frame);
        }
        printf("frame %d: error %#x, %d messages, depth %d, buffer %d with %u\n", frame,
               CALL(glGetError), message_count, depth, binding, contents[0]);
    }
    CALL(glFinish);
    CALL(eglTerminate, display);
    return 0;
}
