"""Stands in for k8s-dqlite. A real dqlite tracks the members and votes, and an etcd stores Kubernetes' objects."""

import json
import shutil

from common import DATA, HOST, addresses, retry, run, service, write

BACKEND = DATA / "var/kubernetes/backend"
ETCD = DATA / "var/lab-etcd"


def dqlite(command):
    files = ["-s", f"file://{BACKEND}/cluster.yaml", "-c", BACKEND / "cluster.crt", "-k", BACKEND / "cluster.key"]
    return run("timeout", "10", "dqlite", *files, "-f", "json", "k8s", command)


def members():
    return retry(30, lambda: json.loads(dqlite(".cluster")))


def lay_dqlite(address, voters=()):
    # dqlite-demo keeps its files in a folder that is named after its address.
    shutil.rmtree(BACKEND / "data", ignore_errors=True)
    run("ln", "-sf", f"data/{address}:19001/cluster.yaml", BACKEND / "cluster.yaml")
    write(BACKEND / "flags", " ".join([f"--db={address}:19001", *(f"--join={voter}" for voter in voters)]))


def leave_loopback():
    if members()[0]["Address"].startswith("127.0.0.1:"):
        service("stop", "k8s-dqlite")
        lay_dqlite(addresses()[0])
        service("start", "k8s-dqlite")


def lay_etcd(others=()):
    own = f"http://{addresses()[0]}"
    shutil.rmtree(ETCD, ignore_errors=True)
    flags = {
        "name": HOST,
        "data_dir": ETCD / "data",
        "listen_client_urls": "http://0.0.0.0:2379",
        "advertise_client_urls": f"{own}:2379",
        "listen_peer_urls": f"{own}:2380",
        "initial_advertise_peer_urls": f"{own}:2380",
        "initial_cluster": ",".join([*others, f"{HOST}={own}:2380"]),
        "initial_cluster_state": "existing" if others else "new",
        "strict_reconfig_check": "false",
        "unsafe_no_fsync": "true",
    }
    write(ETCD / "env", "".join(f"ETCD_{key.upper()}={value}\n" for key, value in flags.items()))


def etcd_members():
    """Returns each member as (ID, name, peer URL)."""
    rows = [line.split(", ") for line in retry(30, lambda: run("etcdctl", "member", "list")).splitlines()]
    return [(row[0], row[2], row[3]) for row in rows]


def drop_from_etcd(address):
    for member, _, url in etcd_members():
        if url == f"http://{address}:2380":
            run("etcdctl", "member", "remove", member)


def add_to_etcd(address):
    retry(30, lambda: drop_from_etcd(address))
    others = [f"{name}={url}" for _, name, url in etcd_members()]
    added = run("etcdctl", "member", "add", "new", "--learner", f"--peer-urls=http://{address}:2380")
    return {"id": added.split()[1], "others": others}


def remove(address):
    dqlite(f".remove {address}:19001")
    retry(30, lambda: drop_from_etcd(address))
