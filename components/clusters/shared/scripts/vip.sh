#!/usr/bin/env bash
: "${VIP:?}"

refuse_taken_vip() {
  doing "check that the VIP is free"
  ip neighbour flush to "$VIP"
  timeout 1 bash -c "</dev/tcp/$VIP/6443" || true
  [[ $(ip neighbour show to "$VIP") != *lladdr* ]] || fail "another machine answers at the VIP, $VIP; choose a free address"
}
