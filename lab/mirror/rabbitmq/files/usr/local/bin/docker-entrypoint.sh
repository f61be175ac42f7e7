#!/usr/bin/env bash
# Drops root and refuses withdrawn variables, as the official image's entry point does.
set -euo pipefail

if [[ $1 == rabbitmq* && $EUID == 0 ]]; then
  if [[ $1 == rabbitmq-server ]]; then chown --recursive rabbitmq /var/lib/rabbitmq; fi
  exec setpriv --reuid rabbitmq --regid rabbitmq --init-groups "$0" "$@"
fi

for variable in RABBITMQ_{DEFAULT_{USER,PASS}_FILE,VM_MEMORY_HIGH_WATERMARK} \
  RABBITMQ_{,MANAGEMENT_}SSL_{{CACERT,CERT,KEY}FILE,DEPTH,VERIFY,FAIL_IF_NO_PEER_CERT}; do
  [[ -z ${!variable:-} ]] || { echo "$variable is no longer read; use a configuration file" >&2 && exit 1; }
done

exec "$@"
