#!/usr/bin/python3
"""A stand-in for `microk8s`, with the exit codes of the real one's wrappers."""

import os
import shutil
import subprocess
import sys

import addons
import certs
import clustering
from common import CERTS, CLUSTERED, CREDENTIALS, end, service


def refresh_certs(*argv):
    match argv:
        case ["--cert", "server.crt"]:
            certs.render_csr_conf()
            certs.issue("server")
        case ["--cert", "front-proxy-client.crt"]:
            certs.issue("front-proxy-client", "front-proxy-ca")
        case [folder]:
            if subprocess.run(["openssl", "rsa", "-in", f"{folder}/ca.key", "-check", "-noout"]).returncode:
                end(31, "CA private key is invalid.")
            for name in "ca.crt", "ca.key":
                shutil.copy(f"{folder}/{name}", CERTS)
            certs.issue("server")
            certs.issue_users()
        case _:
            end(2, "Please select one certificate, or give a CA_DIR.")
    service("restart", "kubelite", "cluster-agent")


def kubectl(*argv):
    os.execvp("kubectl", ["kubectl", f"--kubeconfig={CREDENTIALS}/client.config", *argv])


# The number is the exit code on a worker, where the command only prints a notice.
COMMANDS = {
    "add-node": (clustering.add_node, 1),
    "config": (lambda: kubectl("config", "view", "--flatten"), 0),
    "disable": (addons.disable, 0),
    "enable": (addons.enable, 0),
    "join": (clustering.join, 1),
    "kubectl": (kubectl, 0),
    "refresh-certs": (refresh_certs, 0),
    "remove-node": (clustering.remove_node, 1),
    "status": (addons.status, 0),
}

verb, *arguments = sys.argv[1:]
if verb not in COMMANDS:
    end(1, f"The lab's stand-in doesn't know: microk8s {verb}")
command, on_worker = COMMANDS[verb]
if CLUSTERED.exists():
    end(on_worker, "This MicroK8s deployment is acting as a node in a cluster.")
command(*arguments)
