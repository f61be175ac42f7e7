"""Certificates and kubeconfigs, under MicroK8s's file names and with its lifetimes."""

import hashlib
import json
import ssl

from common import CERTS, CREDENTIALS, HOST, addresses, run, write

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
NODE_USERS = {"kubelet": f"/CN=system:node:{HOST}/O=system:nodes", "proxy": "/CN=system:kube-proxy"}
USERS = {
    **NODE_USERS,
    "client": "/CN=admin/O=system:masters",
    "scheduler": "/CN=system:kube-scheduler",
    "controller": "/CN=system:kube-controller-manager",
}


def self_signed(stem, subject, *more):
    run("openssl", "req", "-x509", *NEW_KEY, "-subj", subject, "-keyout", f"{stem}.key", "-out", f"{stem}.crt", *more)


def request(name, subject):
    sans = ",".join([f"DNS:{HOST}", *(f"IP:{address}" for address in addresses())])
    more = ["-addext", f"subjectAltName={sans}", "-keyout", CERTS / f"{name}.key"]
    return run("openssl", "req", "-new", *NEW_KEY, "-subj", subject, *more)


def sign(csr, more=("-days", "3650", "-copy_extensions", "copy"), ca="ca"):
    return run("openssl", "x509", "-req", "-CA", CERTS / f"{ca}.crt", "-CAkey", CERTS / f"{ca}.key", *more, input=csr)


def render_csr_conf():
    more = "\n".join(f"IP.{number} = {address}" for number, address in enumerate(addresses(), 3))
    write(CERTS / "csr.conf", (CERTS / "csr.conf.template").read_text().replace("#MOREIPS", more))


def issue(name, ca="ca"):
    conf = CERTS / "csr.conf"
    csr = run("openssl", "req", "-new", *NEW_KEY, "-keyout", CERTS / f"{name}.key", "-config", conf)
    write(CERTS / f"{name}.crt", sign(csr, ["-days", "365", "-extensions", "v3_ext", "-extfile", conf], ca))


def write_kubeconfig(name, ca):
    cluster = {"server": "https://127.0.0.1:16443", "certificate-authority": f"{CERTS}/{ca}"}
    user = {"client-certificate": f"{CERTS}/{name}.crt", "client-key": f"{CERTS}/{name}.key"}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "microk8s", "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": "microk8s", "context": {"cluster": "microk8s", "user": name}}],
        "current-context": "microk8s",
    }
    write(CREDENTIALS / f"{name}.config", json.dumps(config))


def issue_users():
    for name, subject in USERS.items():
        write(CERTS / f"{name}.crt", sign(request(name, subject)))
        write_kubeconfig(name, "ca.crt")


def fingerprint():
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert((CERTS / "server.crt").read_text())).hexdigest()[:12]
