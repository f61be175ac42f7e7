"""The snap's services. Each reads MicroK8s's own files, and runs the real programs."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import agent
import store
from common import ARGS, CLUSTERED, DATA, SNAP, kubectl, read_args, run, write


def containerd():
    write(ARGS / "containerd.toml", os.path.expandvars((ARGS / "containerd-template.toml").read_text()))
    start = f"set -a; . {ARGS}/containerd-env; exec containerd --config {ARGS}/containerd.toml"
    os.execvp("bash", ["bash", "-ec", start])


def k8s_dqlite():
    if not CLUSTERED.exists():
        folder = store.BACKEND
        flags = [f"--dir={folder}/data", f"--cert={folder}/cluster.crt", f"--key={folder}/cluster.key"]
        flags += ["--api=127.0.0.1:19002", *(folder / "flags").read_text().split()]
        os.execvp("dqlite-demo", [f"{SNAP}/bin/dqlite-demo", *flags])


def answers():
    with suppress(RuntimeError):
        return kubectl("get", "--raw", "/healthz")


def kubelite():
    """Stops all servers when one exits, since the real kubelite is a single process."""
    run("sysctl", "net.ipv4.ip_forward=1", "net.bridge.bridge-nf-call-iptables=1")
    run("ip", "-batch", DATA / "var/routes")

    def start(*names):
        return [subprocess.Popen([name, *read_args(name)]) for name in names]

    servers = []
    if not CLUSTERED.exists():
        servers += start("kube-apiserver")
        while not answers():
            if servers[0].poll() is not None:
                sys.exit(1)
            time.sleep(1)
        servers += start("kube-controller-manager", "kube-scheduler")
    servers += start("kubelet", "kube-proxy")
    os.wait()
    sys.exit(1)


def apiserver_proxy():
    """Proxies a worker's API calls. It starts with the node that it joined through, and finds others every 30 s."""
    if not CLUSTERED.exists():
        return
    known = ARGS / "traefik/endpoints"

    def spawn(work, *args):
        threading.Thread(target=work, args=args, daemon=True).start()

    def pipe(source, target):
        with suppress(OSError):
            while chunk := source.recv(65536):
                target.sendall(chunk)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def forward(client):
        for address in known.read_text().split():
            with suppress(OSError):
                server = socket.create_connection((address, 16443), 2)
                server.settimeout(None)
                spawn(pipe, server, client)
                return pipe(client, server)

    def refresh():
        while True:
            time.sleep(30)
            with suppress(RuntimeError, KeyError):
                found = json.loads(kubectl("get", "endpoints", "kubernetes", "-o", "json", user="kubelet"))
                write(known, " ".join(entry["ip"] for entry in found["subsets"][0]["addresses"]))

    spawn(refresh)
    listener = socket.create_server(("127.0.0.1", 16443))
    while True:
        spawn(forward, listener.accept()[0])


{
    "containerd": containerd,
    "k8s-dqlite": k8s_dqlite,
    "kubelite": kubelite,
    "cluster-agent": agent.serve,
    "apiserver-proxy": apiserver_proxy,
}[sys.argv[1]]()
