#!/usr/bin/env bash
# Runs as a service: approves a kubelet's request for a serving certificate, if that has only the name and addresses
# that the stack gave its node. A kubelet can write any address into its Node, so they come from a ConfigMap.
# It denies nothing: another approver may know better, and a denied kubelet asks again twice a minute.
set -uo pipefail
: "${ADDRESS:?}" "${ADDRESSES_CONFIG_MAP:?}" "${SIGNER:?}"
export PATH=$PATH:/usr/local/bin LC_ALL=C
RELIST_SECONDS=20

api() { kubectl --kubeconfig /etc/kubernetes/admin.conf --server "https://$ADDRESS:6443" "$@"; }

# The requester chooses a request's name, which may even hold a line break. So each text is URL-encoded.
pending_requests() {
  local line='{{urlquery .metadata.name}} {{.spec.request}} {{urlquery .spec.usages}} {{urlquery .spec.username}}'
  api get csr --watch --request-timeout "${RELIST_SECONDS}s" --field-selector "spec.signerName=$SIGNER" \
    --output go-template --template "{{if not .status.conditions}}$line{{println}}{{end}}"
}

addresses_of() {
  api --request-timeout 10s --namespace kube-system get configmap "$ADDRESSES_CONFIG_MAP" --output go-template \
    --template "{{with index .data \"$1\"}}{{.}}{{end}}"
}

# A request that was left is looked at again in each round, since the stack may have added its node meanwhile.
declare -A earlier=() reasons=()
while true; do
  while read -r name request usages user; do
    if reason=$(check_request "$name" "$request" "$usages" "$user"); then
      api --request-timeout 10s certificate approve "$name"
    else
      [[ ${earlier[$name]:-} == "$reason" ]] || echo "not approving $name: $reason"
      reasons[$name]=$reason
    fi
  done < <(pending_requests)
  earlier=()
  for name in "${!reasons[@]}"; do earlier[$name]=${reasons[$name]}; done
  reasons=()
  sleep 2
done
