#!/usr/bin/python3
"""A stand-in for `snap`. It knows the snap microk8s, and takes it from the lab's mirror."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

STORE = "https://192.168.30.1/snaps.lab.test/microk8s"
ROOT = Path("/snap/microk8s")
COMMAND = Path("/snap/bin/microk8s")
RECORD = Path("/var/lib/snapd/microk8s.json")


def run(*argv):
    if subprocess.run(argv).returncode:
        sys.exit(f"error: cannot run {argv[0]}")


def record():
    if not RECORD.exists():
        sys.exit('error: snap "microk8s" is not installed')
    return json.loads(RECORD.read_text())


def save(**fields):
    RECORD.parent.mkdir(exist_ok=True)
    RECORD.write_text(json.dumps(fields))


def download(channel):
    curl = ["curl", "--fail", "--silent", "--show-error"]
    index = subprocess.run([*curl, f"{STORE}/{channel}.index"], stdout=subprocess.PIPE, text=True)
    if index.returncode:
        sys.exit(f'error: snap "microk8s" is not available on {channel}')
    folder = ROOT / channel.replace("/", "-")
    transfers = [["--output", folder / name, f"{STORE}/{channel}/{name}"] for name in index.stdout.split()]
    run(*curl, "--fail-early", "--create-dirs", *sum(transfers, []))
    run("chmod", "-R", "755", folder)
    return folder


def hook(name):
    run("python3", ROOT / "current/hooks.py", name)


def units(names):
    record()
    known = [unit.stem.removeprefix("snap.") for unit in Path("/etc/systemd/system").glob("snap.microk8s.*.service")]
    for name in set(names) - {"microk8s", *known}:
        sys.exit(f'error: snap "microk8s" has no service "{name}"')
    return [f"snap.{name}" for name in (known if names == ["microk8s"] else names)]


def install(channel):
    if RECORD.exists():
        return print('snap "microk8s" is already installed', file=sys.stderr)
    run("ln", "-sfn", download(channel), ROOT / "current")
    COMMAND.parent.mkdir(exist_ok=True)
    run("ln", "-sf", ROOT / "current/microk8s.py", COMMAND)
    hook("install")
    run("systemctl", "daemon-reload")
    save(channel=channel, held=False)
    run("systemctl", "enable", "--quiet", "--now", *units(["microk8s"]))


def refresh(channel):
    before = record()
    if channel == before["channel"]:
        return print('snap "microk8s" has no updates available', file=sys.stderr)
    former, folder = (ROOT / "current").resolve(), download(channel)
    run("systemctl", "stop", *units(["microk8s"]))
    run("ln", "-sfn", folder, ROOT / "current")
    save(**{**before, "channel": channel})
    run("systemctl", "start", *units(["microk8s"]))
    shutil.rmtree(former)


def remove():
    run("systemctl", "disable", "--quiet", "--now", *units(["microk8s"]))
    hook("remove")
    run("rm", "-rf", ROOT, COMMAND, RECORD, "/var/snap/microk8s")


match sys.argv[1:]:
    case ["wait", "system", "seed.loaded"]:
        run("systemctl", "is-active", "--quiet", "snapd")
    case ["list", "microk8s"]:
        print("Name Tracking Notes\nmicrok8s", record()["channel"], "classic,held" if record()["held"] else "classic")
    case ["install", "microk8s", "--classic", flag] if flag.startswith("--channel="):
        install(flag.removeprefix("--channel="))
    case ["install", "microk8s", *flags] if "--classic" not in flags:
        sys.exit('error: This revision of snap "microk8s" was published using classic confinement')
    case ["refresh", "--hold", "microk8s"]:
        save(**{**record(), "held": True})
    case ["refresh", "microk8s", flag] if flag.startswith("--channel="):
        refresh(flag.removeprefix("--channel="))
    case ["remove", "--purge", "microk8s"]:
        remove()
    case ["stop", "--disable", *names]:
        run("systemctl", "disable", "--quiet", "--now", *units(names))
    case ["start" | "stop" | "restart" as verb, *names]:
        run("systemctl", verb, *units(names))
    case other:
        sys.exit(f"error: the lab's stand-in doesn't know: snap {' '.join(other)}")
