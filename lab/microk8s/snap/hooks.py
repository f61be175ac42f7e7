"""What the snap does as it is installed or removed. It starts as a cluster of its own, as the real one does."""

import ipaddress
import json
import shutil
import sys
from pathlib import Path

import certs
import store
import yaml
from common import ARGS, CERTS, DATA, SNAP, addresses, run, set_arg, write

UNITS = Path("/etc/systemd/system")
DAEMONS = {
    "containerd": "KillMode=process\nDelegate=yes",
    "k8s-dqlite": "TimeoutStopSec=30",
    "kubelite": "TimeoutStopSec=4",
    "cluster-agent": "",
    "apiserver-proxy": "",
}


def write_unit(name, lines):
    service = f"[Service]\n{lines}\nRestart=on-failure\nRestartSec=1"
    unit = "[Unit]\nStartLimitIntervalSec=0\nAfter=network-online.target"
    write(UNITS / f"{name}.service", f"{unit}\n{service}\n[Install]\nWantedBy=multi-user.target\n")


def apply_launch_file():
    file = Path("/etc/microk8s.yaml")
    launch = yaml.safe_load(file.read_text()) if file.exists() else {"version": "0.1.0"}
    unknown = set(launch) - {"version", "extraCNIEnv", "extraKubeAPIServerArgs"}
    if unknown or launch["version"] not in ("0.1.0", "0.2.0"):
        sys.exit(f"the lab's stand-in can't apply {file}")
    for key, value in launch.get("extraKubeAPIServerArgs", {}).items():
        set_arg("kube-apiserver", key, value)
    network = launch.get("extraCNIEnv", {})
    set_arg("kube-apiserver", "--service-cluster-ip-range", network.get("IPv4_SERVICE_CIDR", "10.152.183.0/24"))
    set_arg("kube-proxy", "--cluster-cidr", network.get("IPv4_CLUSTER_CIDR", "10.1.0.0/16"))
    return ipaddress.ip_network(network.get("IPv4_CLUSTER_CIDR", "10.1.0.0/16"))


def lay_network(pods):
    """Stands in for Calico: each address of the nodes' /24 gets a block of pod addresses and a route to it."""
    prefix, own = addresses()[0].rsplit(".", 1)
    blocks = list(pods.subnets(8))
    routes = [f"route replace {blocks[i]} via {prefix}.{i}\n" for i in range(1, 255) if i != int(own)]
    write(DATA / "var/routes", "".join(routes))
    ipam = {"type": "host-local", "subnet": str(blocks[int(own)]), "dataDir": "/run/cni-ipam"}
    bridge = {"type": "bridge", "bridge": "cni0", "isDefaultGateway": True, "hairpinMode": True, "ipam": ipam}
    write(ARGS / "cni-network/10-lab.conflist", json.dumps({"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]}))


def install():
    shutil.copytree(SNAP / "default-args", ARGS)
    write(CERTS / "csr.conf.template", (SNAP / "csr.conf.template").read_text())
    lay_network(apply_launch_file())
    for name in "ca", "front-proxy-ca":
        certs.self_signed(CERTS / name, f"/CN={name}")
    run("openssl", "genrsa", "-out", CERTS / "serviceaccount.key", "2048")
    certs.render_csr_conf()
    certs.issue("server")
    certs.issue("front-proxy-client", "front-proxy-ca")
    certs.issue_users()

    store.BACKEND.mkdir(parents=True)
    certs.self_signed(store.BACKEND / "cluster", "/CN=k8s", "-addext", "subjectAltName=DNS:k8s")
    store.lay_dqlite("127.0.0.1")
    store.lay_etcd()
    for name, more in DAEMONS.items():
        write_unit(f"snap.microk8s.daemon-{name}", f"ExecStart=/usr/bin/python3 {SNAP}/daemons.py {name}\n{more}")
    # etcd is not one of the snap's services, because it must still vote while its member is being removed.
    write_unit("lab-etcd", f"EnvironmentFile={store.ETCD}/env\nExecStart={SNAP}/bin/etcd\nTimeoutStopSec=5")
    run("systemctl", "enable", "--now", "lab-etcd")


def remove():
    run("systemctl", "disable", "--now", "lab-etcd")
    run("systemctl", "stop", "cri-containerd-*.scope")


{"install": install, "remove": remove}[sys.argv[1]]()
