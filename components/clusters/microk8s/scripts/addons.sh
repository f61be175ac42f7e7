#!/usr/bin/env bash
declare -a DISABLE ENABLE

for addon in "${DISABLE[@]}"; do
  doing "disable the $addon add-on"
  # hostpath-storage ends by asking whether to delete its data, and without a yes exits 1.
  microk8s disable "$addon" || [[ $(microk8s status --addon "$addon") == disabled ]]
done
for addon in "${ENABLE[@]}"; do
  doing "enable the ${addon%%:*} add-on"
  microk8s enable "$addon"
done
