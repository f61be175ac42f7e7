#!/usr/bin/env bash
# Runs in the node's root file system: gives the node a pod network, and keeps a route to that of every other node.
set -euo pipefail
account=/run/cilium-stub

# Prints the name, pod range and address of each node that has all three.
list_nodes() {
  curl --silent --show-error --fail --max-time 10 --cacert "$account/ca.crt" \
    --header @<(echo "Authorization: Bearer $(<"$account/token")") \
    --header 'Accept: application/yaml' "https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT/api/v1/nodes" |
    awk '/^    name:/ { name = $2; range = "" } /^    podCIDR:/ { range = $2 } /^    - address:/ { address = $3 }
      /^      type: InternalIP/ && range { print name, range, address }'
}

write_cni_config() {
  local file=/etc/cni/net.d/05-cilium.conflist
  [[ -f $file ]] && return
  install -D -m 644 /dev/stdin "$file" <<JSON
{
  "cniVersion": "1.0.0",
  "name": "cilium",
  "plugins": [{
    "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true, "ipMasq": true,
    "ipam": { "type": "host-local", "subnet": "$1" }
  }]
}
JSON
}

while true; do
  while read -r name range address; do
    if [[ $name == "$NODE_NAME" ]]; then
      write_cni_config "$range"
    else
      ip route replace "$range" via "$address"
    fi
  done < <(list_nodes)
  sleep 5
done
