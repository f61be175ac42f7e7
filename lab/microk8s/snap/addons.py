"""The add-ons dns and rbac really work. Any other core add-on only creates a ConfigMap."""

import sys

from common import SNAP, end, get_arg, kubectl, retry, service, set_arg

CORE = """cert-manager cis-hardening community dashboard dns gpu ha-cluster helm helm3 host-access
hostpath-storage ingress kube-ovn mayastor metallb metrics-server minio nvidia observability prometheus rbac registry
rook-ceph storage""".split()
SYSTEM = "--namespace=kube-system"


def is_enabled(name):
    if name not in CORE:
        end(1, f"Addon {name} was not found in any repository")
    if name == "rbac":
        return "RBAC" in get_arg("kube-apiserver", "--authorization-mode")
    return bool(retry(30, lambda: kubectl(SYSTEM, "get", "configmap", f"addon-{name}", "--ignore-not-found")))


def enable(word, *more):
    name, *arguments = word.split(":", 1)
    arguments += more
    if is_enabled(name):
        end(0, f"Addon core/{name} is already enabled")
    if name == "rbac":
        set_arg("kube-apiserver", "--authorization-mode", "RBAC,Node")
        return service("restart", "kubelite")
    if name == "metallb" and not arguments:
        end(1, "You have to input an IP Range value")
    if name == "dns":
        address = arguments[1] if len(arguments) > 1 else "10.152.183.10"
        kubectl(SYSTEM, "apply", "-f", "-", input=(SNAP / "coredns.yaml").read_text().replace("$DNSIP", address))
    kubectl(SYSTEM, "create", "configmap", f"addon-{name}", f"--from-literal=arguments={' '.join(arguments)}")


def disable(name):
    if not is_enabled(name):
        end(0, f"Addon core/{name} is already disabled")
    kubectl(SYSTEM, "delete", "configmap", f"addon-{name}")
    if name == "hostpath-storage" and sys.stdin.readline().strip().lower() != "y":
        sys.exit(1)


def status(flag, name):
    assert flag == "--addon"
    print("enabled" if is_enabled(name) else "disabled")
