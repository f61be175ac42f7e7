#!/usr/bin/env bash
# Founds the cluster, unless it is there already. Runs once in a stack's life.
: "${CA_KEY:?}" "${SERVICE_ACCOUNT_KEY:?}" "${PEERS:?}" "${DNS_ADDRESS:?}"

take_identity() {
  doing "give MicroK8s the stack's CA"
  local folder=$STATE/ca
  write_file "$folder/ca.crt" 600 "$CLUSTER_CA"
  write_file "$folder/ca.key" 600 "$CA_KEY"
  write_file "$DATA/certs/serviceaccount.key" 600 "$SERVICE_ACCOUNT_KEY"
  microk8s refresh-certs "$folder"
  rm -r "$folder"
}

publishes_cluster_ca() {
  [[ $(microk8s kubectl --namespace kube-system get configmap kube-root-ca.crt --output 'jsonpath={.data.ca\.crt}') == "${CLUSTER_CA%$'\n'}" ]]
}

# Calico starts with the snap, and its pods trust the CA and hold the tokens of that time.
renew_early_pods() {
  doing "restart the pods that came with the snap"
  wait_for 180 "the cluster to publish its CA" publishes_cluster_ca
  wait_for 60 "the API" microk8s kubectl --namespace kube-system delete pods --all --wait=false
}

[[ ! -e $STATE/joined ]] || exit 0
doing "look for a running cluster"
for peer in "${PEERS[@]}"; do
  [[ $peer == "$ADDRESS" ]] || ! api_answers "$peer" || exit 0
done
check_api_address
write_settings
take_identity
restart_services
await_health
renew_early_pods
doing "enable the dns add-on"
microk8s enable dns /etc/resolv.conf "$DNS_ADDRESS"
start_own_units
echo "$REVISION" >"$STATE/revision"
touch "$STATE/joined"
