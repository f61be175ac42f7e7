#!/usr/bin/env bash
: "${JOIN_CONFIG:?}" "${DISCOVERY:?}" "${REVISION:?}"

# join_by KUBEADM_COMMAND
join_by() {
  write_file /etc/proxmox-eksd/discovery.conf 600 "$DISCOVERY"
  write_file "$STATE/join.yaml" 600 "$JOIN_CONFIG"
  ask_for_serving_certificate "${SERVING_CERTIFICATE:?}"
  "$1" join --config "$STATE/join.yaml"
  rm "$STATE/join.yaml" /etc/proxmox-eksd/discovery.conf
  echo "$REVISION" >"$STATE/revision"
}
