#!/usr/bin/env bash
# Prints "ADDRESS ROLE up|down" for each of dqlite's members, and changes nothing.
set -euo pipefail
: "${ADDRESS:?}"
backend=/var/snap/microk8s/current/var/kubernetes/backend

# dqlite_within SECONDS COMMAND
dqlite_within() {
  timeout "$1" /snap/microk8s/current/bin/dqlite -s "file://$backend/cluster.yaml" \
    -c "$backend/cluster.crt" -k "$backend/cluster.key" k8s "$2"
}

members=$(dqlite_within 10 .cluster) || { echo "dqlite has no leader" >&2 && exit 1; }
while IFS='|' read -r _ endpoint role; do
  state=up
  dqlite_within 4 ".describe $endpoint" </dev/null &>/dev/null || state=down
  # Until a second node joins, the founder listens on loopback.
  address=${endpoint%:*}
  echo "${address/#127.0.0.1/$ADDRESS} $role $state"
done <<<"$members"
