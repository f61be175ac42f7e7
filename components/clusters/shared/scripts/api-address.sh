#!/usr/bin/env bash
# VIP is empty for a cluster behind a load balancer.
: "${VIP?}" "${API_SERVER:?}"

check_api_address() { if [[ $VIP ]]; then refuse_taken_vip; else require_load_balancer_name; fi; }

refuse_taken_vip() {
  doing "check that the VIP is free"
  ip neighbour flush to "$VIP"
  timeout 1 bash -c "</dev/tcp/$VIP/6443" || true
  [[ $(ip neighbour show to "$VIP") != *lladdr* ]] || fail "another machine answers at the VIP, $VIP; choose a free address"
}

# A load balancer without backends may not answer yet, but its name must resolve.
require_load_balancer_name() {
  doing "look up the load balancer"
  getent ahosts "${API_SERVER%:*}" || fail "the name of cluster.endpoint, ${API_SERVER%:*}, doesn't resolve on this node; add its DNS record"
}
