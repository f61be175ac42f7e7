#!/usr/bin/env bash
# Takes a kubelet through one stage of a CA rotation. Its containers keep running.
: "${STAGE:?}" "${CA:?}" "${CONTROL_PLANE:?}" "${ROTATION:?}"
CA_FILE=/etc/kubernetes/pki/ca.crt
KUBECONFIG_FILE=/etc/kubernetes/kubelet.conf
KUBELET_PKI=/var/lib/kubelet/pki
CLIENT=$KUBELET_PKI/kubelet-client-current.pem
NEW_KEY=$ROTATION/kubelet-client.key
NEEDS_RESTART=$ROTATION/kubelet-changed

is_from_ca() { openssl verify -no_check_time -no-CApath -no-CAstore -CAfile <(echo "$CA") "$1"; }

# Reports a signing request, unless the client certificate is from the CA already.
request() {
  doing "make the kubelet a new key"
  ! is_from_ca "$CLIENT" || return 0
  write_file "$NEW_KEY" 600 "$(openssl ecparam -name prime256v1 -genkey -noout)"$'\n'
  report "$(openssl req -new -key "$NEW_KEY" -subj "/O=system:nodes/CN=system:node:$NODE")"
}

# The kubelet keeps the pair in one dated file behind a link, and so does this.
install_client_certificate() {
  local file
  [[ $(openssl x509 -noout -pubkey <<<"$CERTIFICATE") == "$(openssl pkey -pubout -in "$NEW_KEY")" ]] ||
    fail "another run has made the kubelet a new key meanwhile; end that run, and run \`up\` again"
  file=$KUBELET_PKI/kubelet-client-$(date +%F-%H-%M-%S).pem
  change "$NEEDS_RESTART" "$file" "$CERTIFICATE$(<"$NEW_KEY")"
  # With `rotateCertificates: false`, kubeadm has left the first control plane's certificate inside this file.
  change "$NEEDS_RESTART" "$KUBECONFIG_FILE" \
    "$(sed -E "s#(client-(certificate|key))-data:.*#\1: $CLIENT#" "$KUBECONFIG_FILE")"
  ln --symbolic --force "$file" "$CLIENT"
  find "$KUBELET_PKI" -name 'kubelet-client-2*.pem' ! -path "$file" -delete
  rm "$NEW_KEY"
}

apply_changes() {
  [[ -e $NEEDS_RESTART ]] || return 0
  restart_kubelet
  rm "$NEEDS_RESTART"
  report restarted
}

# A restarted kubelet also gets its pods new tokens, so each switch of the control planes restarts it once.
switch() {
  doing "give the kubelet its new certificate"
  [[ -z ${CERTIFICATE?} ]] || install_client_certificate
  # A control plane that joins or is restored during the drop has no certificate that the former CA vouches for.
  set_kubeconfig_ca "$NEEDS_RESTART" "$KUBECONFIG_FILE" "$(<"$CA_FILE")"$'\n'
  ((${SWITCHED:?} == 0)) || change "$NEEDS_RESTART" "$ROTATION/kubelet-switched" "$SWITCHED"
  apply_changes
}

# The serving certificate is renewed only now, when the pods that verify it have restarted and know the new CA.
drop() {
  doing "drop the former CA"
  is_from_ca "$CLIENT" || fail "the kubelet's certificate is not from the stack's CA"
  [[ $CONTROL_PLANE == true ]] || change "$NEEDS_RESTART" "$CA_FILE" "$CA"
  set_kubeconfig_ca "$NEEDS_RESTART" "$KUBECONFIG_FILE" "$CA"
  if [[ -e $KUBELET_PKI/kubelet-server-current.pem ]] && ! is_from_ca "$KUBELET_PKI/kubelet-server-current.pem"; then
    write_file "$NEEDS_RESTART" 600 ''
    rm "$KUBELET_PKI"/kubelet-server-*.pem
  fi
  [[ ! -e $NEEDS_RESTART ]] || rm -f "$KUBELET_PKI"/kubelet.{crt,key}
  apply_changes
}

case $STAGE in
  # The kubelet reloads this file by itself.
  trust) add_pem "$NEEDS_RESTART" "$CA_FILE" "$CA" ;;
  request) request ;;
  switch) switch ;;
  drop) drop ;;
esac
