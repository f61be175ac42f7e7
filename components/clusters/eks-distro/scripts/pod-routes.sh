#!/usr/bin/env bash
# pod-routes.sh POD_SUBNET NODE_SUBNET OWN_ADDRESS
# Routes block k of the pod subnet to address k of the node subnet, whether or not a node is there yet.
set -euo pipefail
pods=$1 nodes=$2 own=$3

number() {
  local IFS=./ a b c d
  read -r a b c d _ <<<"$1"
  echo $((a << 24 | b << 16 | c << 8 | d))
}

dotted() { printf -v "$1" '%d.%d.%d.%d' $(($2 >> 24)) $(($2 >> 16 & 255)) $(($2 >> 8 & 255)) $(($2 & 255)); }

first_pod=$(number "$pods") first_node=$(number "$nodes")
node_bits=$((32 - ${nodes#*/}))
length=$((${pods#*/} + node_bits))
block='' via=''
for ((k = 1; k < (1 << node_bits) - 1; k++)); do
  dotted block $((first_pod + (k << (32 - length))))
  dotted via $((first_node + k))
  [[ $via == "$own" ]] || echo "route replace $block/$length via $via"
done | ip -batch -

# Pods see each other's own addresses, and the world sees the node's.
masquerade=(POSTROUTING --source "$pods" ! --destination "$pods" --jump MASQUERADE)
iptables --wait --table nat --check "${masquerade[@]}" 2>/dev/null || iptables --wait --table nat --append "${masquerade[@]}"
