#!/usr/bin/env bash
# Runs in the node's root file system: gives the node a pod network, and keeps a route to that of every other node.
set -euo pipefail
account=/run/cilium-stub
# Longer than the kubernetes plugin goes on trying to create an object of an unknown kind.
CRD_DELAY_SECONDS=45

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

# Prints the name, pod range and address of each node that has all three.
list_nodes() {
  request /api/v1/nodes --fail --header 'Accept: application/yaml' |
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

# Cilium's chart holds no CRDs. Its operator creates them once its image is pulled, which may be long after Helm is done.
(
  sleep "$CRD_DELAY_SECONDS"
  create_crd CiliumLoadBalancerIPPool ciliumloadbalancerippools v2
  create_crd CiliumL2AnnouncementPolicy ciliuml2announcementpolicies v2alpha1
) &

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
