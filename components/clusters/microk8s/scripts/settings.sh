#!/usr/bin/env bash
# Puts the stack's settings into MicroK8s's own files, and puts them to use.
: "${ADDRESS:?}" "${CONTROL_PLANE:?}" "${HOLDS_VIP:?}" "${REVISION:?}" "${DATA:?}"
declare -a BLOCK_NAMES BLOCK_TEXTS REGISTRY_NAMES REGISTRY_TEXTS FILE_NAMES FILE_TEXTS
OURS='# proxmox-eksd'
CLUSTER_FILES=/etc/kubernetes/files

# with_block FILE TEXT prints the file with TEXT as our block. A flag that we set is a comment until we no longer do.
with_block() {
  local line
  while IFS= read -r line; do
    [[ $line != --* || $'\n'$2 != *$'\n'"${line%%[= ]*}="* ]] || line="$OURS replaces: $line"
    printf '%s\n' "$line"
  done <<<"$(sed "/^$OURS {\$/,/^$OURS }\$/d; s/^$OURS replaces: //" "$1")"
  [[ -z $2 ]] || printf '%s\n' "$OURS {" "$2" "$OURS }"
}

write_registries() {
  local file i
  for file in "$DATA"/args/certs.d/*/hosts.toml; do
    grep -qsx "$OURS" "$file" || continue
    if [[ -e $file.replaced ]]; then mv "$file.replaced" "$file"; else rm -r "${file%/*}"; fi
  done
  for i in "${!REGISTRY_NAMES[@]}"; do
    file=$DATA/args/certs.d/${REGISTRY_NAMES[i]}/hosts.toml
    [[ ! -e $file ]] || mv "$file" "$file.replaced"
    write_file "$file" 640 "$OURS"$'\n'"${REGISTRY_TEXTS[i]}"
  done
}

write_settings() {
  doing "write MicroK8s's settings"
  local i interface text
  for i in "${!BLOCK_NAMES[@]}"; do
    [[ -e $DATA/${BLOCK_NAMES[i]} ]] || fail "MicroK8s has no $DATA/${BLOCK_NAMES[i]}"
    text=$(with_block "$DATA/${BLOCK_NAMES[i]}" "${BLOCK_TEXTS[i]}")
    write_file "$DATA/${BLOCK_NAMES[i]}" 660 "$text"$'\n'
  done
  write_registries
  interface=$(ip -oneline -4 address show to "$ADDRESS" | awk '{ print $2; exit }')
  [[ $interface ]] || fail "no network interface has the node's address, $ADDRESS"
  rm -rf "$CLUSTER_FILES"
  for i in "${!FILE_NAMES[@]}"; do
    case ${FILE_NAMES[i]} in
      "$CLUSTER_FILES"/*) write_file "${FILE_NAMES[i]}" 600 "${FILE_TEXTS[i]}" ;;
      /etc/*) write_file "${FILE_NAMES[i]}" 644 "${FILE_TEXTS[i]//@INTERFACE@/$interface}" ;;
      *) write_file "${FILE_NAMES[i]}" 600 "${FILE_TEXTS[i]}" ;;
    esac
  done
}

# Containers outlive this, and dqlite isn't touched.
restart_services() {
  doing "restart MicroK8s's services"
  snap restart microk8s.daemon-containerd
  if [[ $CONTROL_PLANE == true ]]; then
    # It restarts the cluster agent too, which after a join may serve another certificate than its fingerprint says.
    microk8s refresh-certs --cert server.crt
  else
    snap restart microk8s.daemon-kubelite
  fi
}

# api_answers ADDRESS succeeds only for a ready API server of this very cluster.
api_answers() { curl --fail --silent --show-error --max-time "$(scaled 3)" --cacert "$STATE/cluster-ca.crt" "https://$1:16443/readyz"; }

is_healthy() {
  curl --fail --silent --show-error --max-time "$(scaled 2)" http://127.0.0.1:10248/healthz || return
  [[ $CONTROL_PLANE == false ]] || api_answers "$ADDRESS"
}

await_health() {
  doing "wait for MicroK8s to be healthy"
  blame snap.microk8s.daemon-kubelite
  wait_for 120 "its services" is_healthy
}

start_own_units() {
  [[ $CONTROL_PLANE == true ]] || return 0
  doing "start keepalived and the renewal of certificates"
  blame keepalived
  systemctl daemon-reload
  [[ $HOLDS_VIP == false ]] || systemctl enable --quiet --now keepalived
  systemctl enable --quiet --now proxmox-eksd-renew-certificates.timer
}
