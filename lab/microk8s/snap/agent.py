"""The cluster agent's side of a join."""

import json
import ssl
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import certs
import store
from common import ARGS, CERTS, TOKENS, addresses, get_arg, write


def consume(token):
    """A token with an expiry can be used until then. A token without one can be used once."""
    lines = TOKENS.read_text().splitlines() if TOKENS.exists() else []
    if token and token in lines:
        write(TOKENS, "".join(f"{line}\n" for line in lines if line != token))
    elif not any(line.startswith(f"{token}|") and int(line.split("|")[1]) > time.time() for line in lines):
        raise RuntimeError("invalid token")


def admit(request, address):
    consume(request["token"])
    if address in addresses():
        raise RuntimeError(f"the joining node has the same IP ({address}) as the node we contact")
    if any(member["Address"].startswith(f"{address}:") for member in store.members()):
        raise RuntimeError(f"the joining node ({address}) is already known to dqlite")
    store.leave_loopback()
    reply = {
        "address": address,
        "kubelet_args": (ARGS / "kubelet").read_text(),
        "authorization": get_arg("kube-apiserver", "--authorization-mode"),
    }

    def read(folder, *names):
        return {name: (folder / name).read_text() for name in names}

    if request["worker"]:
        signed = {f"{name}.crt": certs.sign(csr) for name, csr in request["csrs"].items()}
        return {**reply, "certs": {**signed, "ca.remote.crt": (CERTS / "ca.crt").read_text()}}
    return {
        **reply,
        "certs": read(CERTS, "ca.crt", "ca.key", "serviceaccount.key"),
        "dqlite": read(store.BACKEND, "cluster.crt", "cluster.key"),
        "voters": [member["Address"] for member in store.members() if member["Role"] == 0],
        "etcd": store.add_to_etcd(address),
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, reply = 200, admit(request, self.client_address[0])
        except RuntimeError as error:
            status, reply = 500, {"error": str(error)}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


def serve():
    # The certificate is read once, so a new one needs a restart.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(CERTS / "server.crt", CERTS / "server.key")
    server = HTTPServer(("", 25000), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()
