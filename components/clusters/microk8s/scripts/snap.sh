#!/usr/bin/env bash
# What every step shares. A node that has the file `joined` counts as a member, and is never installed anew.
PATH=$PATH:/snap/bin
export DATA=/var/snap/microk8s/current

is_installed() { snap list microk8s &>/dev/null; }

# What the snap was last installed or refreshed for.
wanted_snap() { echo "${CHANNEL:?} ${REFRESH:?}"; }

install_snap() {
  doing "install MicroK8s $CHANNEL"
  blame snapd
  wanted_snap >"$STATE/snap"
  is_installed || snap install microk8s --classic --channel="$CHANNEL"
  # Or snapd would restart any number of nodes, undrained, whenever a patch comes out.
  snap refresh --hold microk8s
}

remove_snap() {
  doing "remove MicroK8s"
  ! is_installed || snap remove --purge microk8s
}

has_cluster_ca() {
  local file
  for file in "$DATA"/certs/ca{,.remote}.crt; do
    [[ ! -e $file || $(<"$file") != "${CLUSTER_CA%$'\n'}" ]] || return 0
  done
  return 1
}
