#!/usr/bin/env bash
# Usage: install-packages.sh PACKAGE...
set -euo pipefail

# This package would start a registry on all the machine's addresses, now and at every boot. The lab runs its own.
if [[ " $* " == *' docker-registry '* ]] && command -v systemctl >/dev/null; then
  systemctl mask docker-registry.service
  trap 'systemctl unmask docker-registry.service && systemctl disable docker-registry.service' EXIT
fi

apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"
