#!/usr/bin/env bash
# pod-routes-ipv6.sh IPV6_POD_SUBNET IPV4_NODE_SUBNET OWN_IPV4_ADDRESS
# Routes /64 number k of the pod subnet to the node at address k of the node subnet, whether or not one is there yet.
# A node's IPv6 address can be any, so each node also answers at a link-local address that follows from its IPv4 one.
set -euo pipefail
pods=$1 nodes=$2 own=$3

number() {
  local IFS=./ a b c d
  read -r a b c d _ <<<"$1"
  echo $((a << 24 | b << 16 | c << 8 | d))
}

link_local() { printf -v "$1" 'fe80::6b38:%x:%x' $(($2 >> 16)) $(($2 & 65535)); }

# The subnet is a /48 to a /64 in its shortest form, so all of its groups stand before the "::".
IFS=: read -r -a groups <<<"${pods%::*}"
first_node=$(number "$nodes") own_node=$(number "$own")
interface=$(ip -oneline -4 address show to "$own" | awk '{ print $2; exit }')
via=''
link_local via "$own_node"
ip address replace "$via/64" dev "$interface" nodad
for ((k = 1; k < (1 << (32 - ${nodes#*/})) - 1; k++)); do
  ((first_node + k != own_node)) || continue
  link_local via $((first_node + k))
  printf 'route replace %s:%s:%s:%x::/64 via %s dev %s\n' \
    "${groups[0]}" "${groups[1]:-0}" "${groups[2]:-0}" $((16#${groups[3]:-0} + k)) "$via" "$interface"
done | ip -6 -batch -

# Pods see each other's own addresses, and the world sees the node's.
masquerade=(POSTROUTING --source "$pods" ! --destination "$pods" --jump MASQUERADE)
ip6tables --wait --table nat --check "${masquerade[@]}" 2>/dev/null || ip6tables --wait --table nat --append "${masquerade[@]}"
