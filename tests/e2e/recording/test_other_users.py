"""The viewer answers its own user alone, whatever URL another user has come by."""

import os
import signal
import subprocess

import harness
import pytest
from harness import wait_until
from viewer_client import Viewer

STRANGER = 65533

# Prints the answer's head. With "hang up", closes the socket as soon as the request is sent.
CLIENT = """
import socket, sys, urllib.parse
url, host, method = urllib.parse.urlsplit(sys.argv[1]), sys.argv[2], sys.argv[3]
with socket.create_connection((host, url.port)) as client:
    client.sendall(f"{method} {url.path}?{url.query} HTTP/1.1\\r\\nHost: {url.netloc}\\r\\n"
                   f"Origin: http://{url.netloc}\\r\\nConnection: close\\r\\n\\r\\n".encode())
    if sys.argv[4:] != ["hang up"]:
        print(client.makefile().read())
"""


def ask_as(uid, url, *more, host="127.0.0.1", method="GET"):
    harness.need_root("to become another user")
    return subprocess.run(["/usr/bin/python3", "-c", CLIENT, url, host, method, *more], user=uid,
                          group=uid, cwd="/", capture_output=True, text=True, check=True).stdout


def test_another_user_gets_nothing_for_the_browsers_url_and_does_not_use_it_up(tickscope):
    opener = tickscope.folder / "xdg-open"
    opener.write_text('#!/bin/sh\nprintf %s "$1" >draft && mv draft url\n')
    opener.chmod(0o755)
    viewer = Viewer(tickscope, env=os.environ | {
        "BROWSER": "any", "PATH": f"{tickscope.folder}:{os.environ['PATH']}"})
    wait_until((tickscope.folder / "url").exists, "the browser to be started")
    url = (tickscope.folder / "url").read_text()
    answer = ask_as(STRANGER, url)
    assert answer.startswith("HTTP/1.1 403") and viewer.root not in answer
    assert viewer.root in ask_as(os.getuid(), url)


@pytest.mark.parametrize("host", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_another_user_gets_nothing_for_the_token(tickscope, host):
    viewer = Viewer(tickscope, "--no-browser")
    assert "another user's" in ask_as(STRANGER, viewer.url + "api/home/state", host=host)
    assert ask_as(os.getuid(), viewer.url + "api/home/state", host=host).startswith("HTTP/1.1 200")


def test_a_closed_socket_does_not_pass_for_roots(tickscope):
    viewer = Viewer(tickscope, "--no-browser")
    viewer.process.send_signal(signal.SIGSTOP)  # so that the socket is closed before it is read
    ask_as(STRANGER, viewer.url + "api/home/launch?program=true", "hang up", method="POST")
    viewer.process.send_signal(signal.SIGCONT)
    viewer.home("state")
    wait_until(lambda: viewer.status("Threads") == ["3"], "both connections to end")
    assert viewer.home("state")[0]["title"] is None


def test_a_viewer_under_sudo_answers_the_user_who_ran_sudo(tickscope):
    harness.need_root("to become another user")
    viewer = Viewer(tickscope, "--no-browser",
                    env=os.environ | {"SUDO_UID": "65534", "SUDO_GID": "65534"})
    assert ask_as(65534, viewer.url).startswith("HTTP/1.1 200")
    assert ask_as(STRANGER, viewer.url).startswith("HTTP/1.1 403")
