"""MicroK8s's folders, flag files, locks and services."""

import os
import subprocess
import sys
import time
from pathlib import Path

SNAP = Path("/snap/microk8s/current")
DATA = Path("/var/snap/microk8s/current")
ARGS, CERTS, CREDENTIALS = DATA / "args", DATA / "certs", DATA / "credentials"
TOKENS = CREDENTIALS / "cluster-tokens.txt"
# This file exists only on a worker.
CLUSTERED = DATA / "var/lock/clustered.lock"
HOST = os.uname().nodename.lower()

os.environ.update(SNAP=str(SNAP), SNAP_DATA=str(DATA), PATH=f"{SNAP}/bin:{os.environ['PATH']}")


def run(*argv, input=None):
    done = subprocess.run(argv, input=input, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{argv[0]}: {done.stderr.strip()}")
    return done.stdout


def retry(seconds, attempt):
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except (RuntimeError, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def end(status, message):
    print(message)
    sys.exit(status)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def addresses():
    """Returns the node's own address first, and then any VIP."""
    rows = [line.split() for line in run("ip", "-oneline", "-4", "address", "show", "scope", "global").splitlines()]
    return [row[3].split("/")[0] for row in rows if row[1] != "cni0"]


def read_args(server):
    """Reads a flag file as kubelite does: it drops quotes, and splits at spaces."""
    lines = [line.strip() for line in (ARGS / server).read_text().splitlines()]
    text = " ".join(line for line in lines if not line.startswith("#"))
    return [os.path.expandvars(word) for word in text.replace('"', "").replace("'", "").split()]


def get_arg(server, key):
    return next(word.split("=", 1)[1] for word in read_args(server) if word.startswith(f"{key}="))


def set_arg(server, key, value):
    lines = (ARGS / server).read_text().splitlines()
    own = f"{key}={value}"
    changed = [own if line.startswith(f"{key}=") else line for line in lines]
    write(ARGS / server, "\n".join(changed if own in changed else [*changed, own]) + "\n")


def service(verb, *names):
    run("systemctl", verb, *(f"snap.microk8s.daemon-{name}" for name in names))


def kubectl(*argv, input=None, user="client"):
    return run("kubectl", f"--kubeconfig={CREDENTIALS}/{user}.config", "--request-timeout=10s", *argv, input=input)
