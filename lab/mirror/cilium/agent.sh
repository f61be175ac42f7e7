#!/usr/bin/env bash
# Runs in the node's root file system: gives the node a pod network, and keeps a route to that of every other node.
# The route to a node on another subnet goes through a VXLAN tunnel, on Cilium's port.
set -euo pipefail
account=/run/cilium-stub
# Longer than the kubernetes plugin goes on trying to create an object of an unknown kind.
CRD_DELAY_SECONDS=45
TUNNEL=cilium_vxlan

# Usage: request PATH [CURL_OPTION...]
request() {
  curl --silent --show-error --max-time 10 --cacert "$account/ca.crt" \
    --header @<(echo "Authorization: Bearer $(<"$account/token")") "${@:2}" \
    "https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT$1"
}

# Usage: create_crd KIND PLURAL VERSION. Another node's agent may have done so.
create_crd() {
  request /apis/apiextensions.k8s.io/v1/customresourcedefinitions --retry 20 --retry-all-errors --output /dev/null \
    --header 'Content-Type: application/yaml' --data-binary "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: $2.cilium.io }
spec:
  group: cilium.io
  scope: Cluster
  names: { kind: $1, plural: $2 }
  versions:
    - name: $3
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }"
}

# Prints a line for each node that has a pod range and an address: its name, both of those, and then both for IPv6.
list_nodes() {
  request /api/v1/nodes --fail --header 'Accept: application/yaml' | tr -d "\"'" |
    awk -v ipv6="$IPV6" '
      function flush() {
        if (range[0] && address[0]) print name, range[0], address[0], (ipv6 == "true" ? range[1] " " address[1] : "")
        split("", range); split("", address)
      }
      /^    name:/ { flush(); name = $2 }
      /^    - [0-9a-f.:]+\/[0-9]+$/ { range[$2 ~ /:/] = $2 }
      /^    - address:/ { last = $3 }
      /^      type: InternalIP/ { address[last ~ /:/] = last }
      END { flush() }'
}

# Usage: write_cni_config RANGE [IPV6_RANGE]
write_cni_config() {
  local file=/etc/cni/net.d/05-cilium.conflist
  [[ -f $file ]] && return
  local ranges="[{ \"subnet\": \"$1\" }]"
  [[ -z $2 ]] || ranges+=", [{ \"subnet\": \"$2\" }]"
  install -D -m 644 /dev/stdin "$file" <<JSON
{
  "cniVersion": "1.0.0",
  "name": "cilium",
  "plugins": [{
    "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true, "ipMasq": true,
    "ipam": { "type": "host-local", "ranges": [$ranges] }
  }]
}
JSON
}

# A tunnel's MAC address follows from its node's address, so the nodes need not tell each other.
tunnel_mac() {
  # shellcheck disable=SC2086 # one word for each byte
  printf '0e:00:%02x:%02x:%02x:%02x' ${1//./ }
}

# Usage: open_tunnel OWN_ADDRESS OWN_RANGE...
open_tunnel() {
  local range
  [[ ! -e /sys/class/net/$TUNNEL ]] || return 0
  ip link add "$TUNNEL" address "$(tunnel_mac "$1")" up type vxlan id 2 dstport 8472 local "$1" dev eth0 nolearning
  # Masqueraded packets get these addresses, so that their replies take the tunnel too.
  for range in "${@:2}"; do ip address add "${range%/*}" dev "$TUNNEL"; done
}

# Usage: route_through_tunnel ADDRESS RANGE...
route_through_tunnel() {
  local mac range
  mac=$(tunnel_mac "$1")
  bridge fdb replace "$mac" dev "$TUNNEL" dst "$1"
  for range in "${@:2}"; do
    ip neighbour replace "${range%/*}" lladdr "$mac" dev "$TUNNEL"
    ip route replace "$range" via "${range%/*}" dev "$TUNNEL" onlink
  done
}

# Cilium's chart holds no CRDs. Its operator creates them once its image is pulled, which may be long after Helm is done.
(
  sleep "$CRD_DELAY_SECONDS"
  create_crd CiliumLoadBalancerIPPool ciliumloadbalancerippools v2
  create_crd CiliumL2AnnouncementPolicy ciliuml2announcementpolicies v2alpha1
) &

while true; do
  nodes=$(list_nodes) || nodes=
  if read -r _ own_range own_address own_range6 _ < <(grep "^$NODE_NAME " <<<"$nodes"); then
    write_cni_config "$own_range" "$own_range6"
    while read -r name range address range6 address6; do
      [[ $name != "$NODE_NAME" ]] || continue
      if [[ $(ip route get "$address") != *' via '* ]]; then
        ip route replace "$range" via "$address"
        [[ -z $address6 ]] || ip route replace "$range6" via "$address6"
      elif [[ $ROUTING_MODE != native ]]; then
        open_tunnel "$own_address" "$own_range" ${own_range6:+"$own_range6"}
        route_through_tunnel "$address" "$range" ${range6:+"$range6"}
      fi
    done <<<"$nodes"
  fi
  sleep 5
done
