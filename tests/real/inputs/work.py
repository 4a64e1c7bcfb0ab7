"""Reads a number of rounds from the pipe "input". Each has threads, an exception and a folder."""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


def digest(seed):
    text = json.dumps(sorted(str(seed * number % 1009) for number in range(2000)))
    try:
        json.loads(text[:-1])
    except ValueError as error:
        text += str(error)
    return hashlib.sha256(text.encode()).hexdigest()


with open("input") as pipe:
    rounds = int(pipe.read())
with ThreadPoolExecutor(4) as pool:
    for result in pool.map(digest, range(rounds)):
        os.mkdir("folder")
        os.rmdir("folder")
        print(result, flush=True)
print(subprocess.check_output(["env"], env={"ONLY": "this"}, text=True), flush=True)
print(os.environ.get("LD_PRELOAD"))
sys.exit(3)
