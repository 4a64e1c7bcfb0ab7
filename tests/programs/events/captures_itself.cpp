/* Takes timing captures of itself, and prints each result and each side effect as "name value". */
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <dirent.h>
#include <pix3.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t child_signals;

static void show(const char *name, long value)
{
    std::printf("%s %lx\n", name, value & 0xffffffff);
}

static int count_descriptors()
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void capture_twice()
{
    PIXCaptureParameters parameters = {};
    parameters.TimingCaptureParameters.FileName = L"first \u00e9.tks";
    parameters.TimingCaptureParameters.CaptureStorage = PIXCaptureParameters::MemoryCircular;
    parameters.TimingCaptureParameters.MaximumToolingMemorySizeMb = 4096;
    parameters.TimingCaptureParameters.CaptureCpuSamples = TRUE;
    parameters.TimingCaptureParameters.CpuSamplesPerSecond = 4000;
    PIXSetMarker(0, "before");
    show("idle_end", PIXEndCapture(FALSE));
    show("begin", PIXBeginCapture(PIX_CAPTURE_TIMING, &parameters));
    PIXSetMarker(0, "first");
    show("state", PIXGetCaptureState());
    show("again", PIXBeginCapture(PIX_CAPTURE_TIMING, &parameters));
    kill(0, SIGINT); /* as Ctrl-C does; the test gives this program a process group */
    usleep(50000);
    PIXSetMarker(0, "last");
    show("end", PIXEndCapture(TRUE));
    show("state_after", PIXGetCaptureState());
    show("whole", link("first \xc3\xa9.tks", "seen.tks"));

    PIXSetMarker(0, "between");
    show("default_begin", PIXBeginCapture(PIX_CAPTURE_TIMING, nullptr));
    PIXSetMarker(0, "second");
    show("default_end", PIXEndCapture(FALSE));
}

static void be_refused()
{
    PIXCaptureParameters parameters = {};
    parameters.TimingCaptureParameters.FileName = L"no/such/folder.tks";
    show("unwritable", PIXBeginCapture(PIX_CAPTURE_TIMING, &parameters));
    show("gpu", PIXBeginCapture(PIX_CAPTURE_GPU, nullptr));
    show("video", PIXBeginCapture(PIX_CAPTURE_VIDEO, nullptr));
    show("callgraph", PIXBeginCapture(PIX_CAPTURE_CALLGRAPH, nullptr));
    show("end", PIXEndCapture(FALSE));
}

static void never_end()
{
    PIXCaptureParameters parameters = {};
    parameters.TimingCaptureParameters.FileName = L"unended.tks";
    show("begin", PIXBeginCapture(PIX_CAPTURE_TIMING, &parameters));
    PIXSetMarker(0, "only");
    show("end", PIXGetCaptureState());
}

int main(int, char **argv)
{
    std::signal(SIGCHLD, [](int) { child_signals = child_signals + 1; });
    std::signal(SIGINT, [](int) {});
    int descriptors = count_descriptors();
    if (std::strcmp(argv[1], "twice") == 0)
        capture_twice();
    else if (std::strcmp(argv[1], "refused") == 0)
        be_refused();
    else
        never_end();
    show("new_descriptors", count_descriptors() - descriptors);
    show("child_signals", child_signals);
    show("has_children", waitpid(-1, nullptr, WNOHANG | __WALL) != -1 || errno != ECHILD);
}
