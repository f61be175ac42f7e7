#!/usr/bin/env bash
# Usage: make-certificates.sh ADDRESS...
# Makes a CA, and one certificate for all the lab's servers. The CA's key is then of no further use.
set -euo pipefail

names=$(printf 'IP:%s,' "$@")
new=(req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 365)
openssl "${new[@]}" -keyout ca.key -out ca.crt -subj '/CN=proxmox-eksd lab CA' -addext keyUsage=critical,keyCertSign
openssl "${new[@]}" -keyout server.key -out server.crt -subj '/CN=proxmox-eksd lab' -CA ca.crt -CAkey ca.key \
  -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth -addext "subjectAltName=${names}DNS:rancher-webhook.cattle-system.svc"
rm ca.key
