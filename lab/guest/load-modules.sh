#!/usr/bin/env bash
# A container can't load kernel modules. The kernel loads most that a node needs at their first use, but not this one.
set -euo pipefail

[[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter
