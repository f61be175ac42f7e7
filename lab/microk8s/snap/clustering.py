"""add-node, join and remove-node."""

import argparse
import hashlib
import http.client
import ipaddress
import json
import secrets
import ssl
import time

import certs
import store
from common import ARGS, CERTS, CLUSTERED, TOKENS, end, kubectl, retry, run, service, set_arg, write


def add_node(*argv):
    parser = argparse.ArgumentParser()
    parser.add_argument("--token", default=secrets.token_hex(16))
    parser.add_argument("--token-ttl", type=int, default=-1)
    parser.add_argument("--format", choices=["token", "token-check"], required=True)
    given = parser.parse_args(argv)
    if len(given.token) < 32:
        end(1, "Invalid token size.")
    with TOKENS.open("a") as file:
        print(given.token + ("" if given.token_ttl == -1 else f"|{int(time.time()) + given.token_ttl}"), file=file)
    print(given.token if given.format == "token" else f"{given.token}/{certs.fingerprint()}")


def ask(connection, request):
    try:
        endpoint, token, *fingerprint = connection.split("/")
        address, port = endpoint.split(":")
        ipaddress.ip_address(address)
        if len(token) < 32 or len(fingerprint) > 1 or any(len(one) < 12 for one in fingerprint):
            raise ValueError
    except ValueError:
        end(1, "Invalid connection: expected IP:PORT/TOKEN[/FINGERPRINT]")
    link = http.client.HTTPSConnection(address, int(port), timeout=240, context=ssl._create_unverified_context())
    link.connect()
    if fingerprint and not hashlib.sha256(link.sock.getpeercert(True)).hexdigest().startswith(fingerprint[0]):
        end(4, f"Joining cluster failed. Could not verify the identity of {address}.")
    link.request("POST", "/cluster/api/v2.0/join", json.dumps({**request, "token": token}))
    response = link.getresponse()
    reply = json.load(response)
    if response.status != 200:
        end(6, f"Connection failed. {reply['error']} ({response.status}).")
    return address, reply


def join(connection, *flags):
    worker = {("--worker",): True, (): False}[flags]
    csrs = {name: certs.request(name, subject) for name, subject in certs.NODE_USERS.items()} if worker else {}
    peer, reply = ask(connection, {"worker": worker, "csrs": csrs})
    service("stop", "kubelite", "k8s-dqlite")
    run("systemctl", "disable", "--now", "lab-etcd")
    for name, text in reply["certs"].items():
        write(CERTS / name, text)
    set_arg("kube-apiserver", "--authorization-mode", reply["authorization"])
    write(ARGS / "kubelet", reply["kubelet_args"])
    if "--node-ip" in reply["kubelet_args"]:
        set_arg("kubelet", "--node-ip", reply["address"])
    (become_worker if worker else become_control_plane)(peer, reply)
    service("restart", "kubelite", "apiserver-proxy")
    print("Successfully joined the cluster.")


def become_worker(peer, _reply):
    set_arg("kubelet", "--client-ca-file", "${SNAP_DATA}/certs/ca.remote.crt")
    set_arg("kubelet", "--node-labels", "microk8s.io/cluster=true,node.kubernetes.io/microk8s-worker=microk8s-worker")
    for name in certs.NODE_USERS:
        certs.write_kubeconfig(name, "ca.remote.crt")
    write(ARGS / "traefik/endpoints", peer)
    write(CLUSTERED, "")


def become_control_plane(peer, reply):
    certs.issue_users()
    # As in the real one, the cluster agent goes on with its earlier certificate.
    certs.issue("server")
    for name, text in reply["dqlite"].items():
        write(store.BACKEND / name, text)
    store.lay_dqlite(reply["address"], reply["voters"])
    store.lay_etcd(reply["etcd"]["others"])
    run("systemctl", "enable", "--now", "lab-etcd")
    service("start", "k8s-dqlite")
    retry(60, lambda: run("etcdctl", f"--endpoints={peer}:2379", "member", "promote", reply["etcd"]["id"]))


def remove_node(node, *flags):
    items = json.loads(kubectl("get", "nodes", "-o", "json"))["items"]
    known = {item["metadata"]["name"]: item["status"]["addresses"][0]["address"] for item in items}
    name = next((name for name, address in known.items() if node in (name, address)), None)
    address = known.get(name, node)
    if any(member["Address"].startswith(f"{address}:") for member in store.members()):
        if flags != ("--force",):
            end(1, f"Removal failed. Node {node} is registered with dqlite.")
        store.remove(address)
    if not name:
        end(1, f"Node {node} does not exist in Kubernetes.")
    retry(30, lambda: kubectl("delete", "node", name, "--ignore-not-found"))
