#!/usr/bin/env bash
# Joins, whatever an earlier try left. MicroK8s takes the token only on its command line.
: "${CONNECTION:?}"

# Half a join can't be repeated.
! has_cluster_ca || remove_snap
install_snap
# A control plane serves from the moment that it joins, so it needs the key for Secrets before.
write_settings
snap restart microk8s.daemon-containerd

doing "run microk8s join"
# Not --controlplane, whose value the join script takes for a worker's.
role=()
[[ $CONTROL_PLANE == true ]] || role=(--worker)
microk8s join "$CONNECTION" "${role[@]}"
touch "$STATE/joined"
