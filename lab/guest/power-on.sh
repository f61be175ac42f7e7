#!/usr/bin/env bash
# Runs a guest until it is off. Start it in the guest's folder, in a mount namespace that takes the overlay away with it.
set -euo pipefail
image=$1 runc_state=$2 vm_id=$3

umask 022
if [[ ! -d root ]]; then
  cp --archive "$image/var/." var
  mkdir changes work root
fi
mount --no-mtab --types overlay overlay --options "lowerdir=$image,upperdir=changes,workdir=work" root
exec runc --root "$runc_state" run --pid-file pid "$vm_id"
