"""Programs that were written elsewhere, and how a test steers each of them.

Each starts up and then waits, so that a recorder can attach. Released, it does a fixed amount of
work, prints what came of it, and exits."""

import os
import signal
import socket
import subprocess
from pathlib import Path

INPUTS = Path(__file__).parent / "inputs"
ROUNDS = 30


class Program:
    """By default, a program waits for the number of rounds on the named pipe "input"."""

    command = ()
    function = ""  # one that it calls once released
    call_count = None  # how often, if the work fixes that
    summary_options = ()
    timing_options = ()
    status = 0
    input = str(ROUNDS)

    def __init__(self, tickscope):
        self.tickscope = tickscope
        self.folder = tickscope.folder
        self.variables = {}
        os.mkfifo(self.folder / "input")

    def is_ready(self):
        try:
            self.pipe = os.open(self.folder / "input", os.O_WRONLY | os.O_NONBLOCK)
        except OSError:  # the pipe has no reader yet
            return False
        return True

    def release(self):
        """Returns the answers that the program gives other than on its standard streams."""
        os.write(self.pipe, self.input.encode())
        os.close(self.pipe)
        return ""


class Graphical(Program):
    def __init__(self, tickscope):
        super().__init__(tickscope)
        self.server = tickscope.spawn("Xvfb", "-displayfd", 1, "-noreset", "-nolisten", "unix",
                                      "-screen", 0, "640x480x24", stderr=subprocess.DEVNULL)
        self.variables = {"DISPLAY": f":{self.server.stdout.readline().strip()}",
                          "HOME": str(self.folder), "XDG_RUNTIME_DIR": str(self.folder),
                          "SDL_AUDIODRIVER": "dummy", "LIBGL_ALWAYS_SOFTWARE": "1"}


class Love(Graphical):
    command = ("love", INPUTS / "game")
    function = "SDL_GL_SwapWindow"
    summary_options = ("--module", "love*", "--module", "liblove*", "--module", "libluajit*",
                       "--module", "libSDL2*")
    status = 3


class Vkcube(Graphical):
    """It takes no input, so it is made to wait for a display server that is stopped."""

    command = ("vkcube", "--c", ROUNDS, "--width", 64, "--height", 64)
    function = "vkResetFences"
    call_count = ROUNDS
    summary_options = ("--module", "vkcube", "--module", "libvulkan.so*")
    timing_options = ("--gpu", "--gpu-memory")

    def __init__(self, tickscope):
        super().__init__(tickscope)
        self.server.send_signal(signal.SIGSTOP)
        (driver,) = Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")
        self.variables["VK_ICD_FILENAMES"] = str(driver)

    def is_ready(self):
        """The server's name is on its listening socket, and on one more for each connection."""
        name = f"@/tmp/.X11-unix/X{self.variables['DISPLAY'][1:]}"
        sockets = Path("/proc/net/unix").read_text().splitlines()
        return sum(line.endswith(name) for line in sockets) > 1

    def release(self):
        self.server.send_signal(signal.SIGCONT)
        return ""


class Python(Program):
    command = ("/usr/bin/python3", INPUTS / "work.py")
    function = "rmdir"
    call_count = ROUNDS
    summary_options = ("--module", "python3*", "--module", "libc.so*")
    status = 3


class Node(Program):
    command = ("node", INPUTS / "work.js")
    function = "rmdir"
    call_count = ROUNDS
    summary_options = ("--module", "node", "--module", "libstdc++*", "--module", "libc.so*")
    status = 3


class Redis(Program):
    command = ("redis-server", "--port", 0, "--unixsocket", "socket", "--save", "",
               "--logfile", "/dev/null")
    function = "incrCommand"
    call_count = ROUNDS

    def is_ready(self):
        with socket.socket(socket.AF_UNIX) as connection:
            if connection.connect_ex(str(self.folder / "socket")) != 0:
                return False
            self.stream = connection.makefile("rw", newline="\r\n")
        return self.ask("PING") == "+PONG\r\n"

    def ask(self, line):
        print(line, file=self.stream, flush=True)
        return self.stream.readline()

    def release(self):
        script = "EVAL \"return pcall(error, 'x') and 0 or redis.call('llen', 'list')\" 0"
        answers = [self.ask(line) for number in range(ROUNDS)
                   for line in ("INCR count", f"RPUSH list {number}", script, "NO SUCH")]
        # The rest may fit between two looks of the unprivileged sampler.
        answers.append(self.ask('EVAL "for i = 1, 2e7 do end return 0" 0'))
        return "".join(answers) + self.ask("SAVE") + self.ask("SHUTDOWN NOSAVE")


class Cc1plus(Program):
    """The compiler reads its source from the pipe, and prints the assembly."""

    function = "c_parse_file"
    call_count = 1
    input = """
        template <int N> long sum(const long *items) { return items[N] * N + sum<N - 1>(items); }
        template <> long sum<0>(const long *) { return 0; }
        struct Shape { virtual ~Shape(); virtual long area(const long *items); };
        long Shape::area(const long *items) { return sum<40>(items); }
    """

    def __init__(self, tickscope):
        super().__init__(tickscope)
        path = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
        self.command = (path, "-quiet", "-O2", "input", "-o", "-")


PROGRAMS = {kind.__name__.lower(): kind for kind in (Love, Vkcube, Python, Node, Redis, Cc1plus)}
