#!/usr/bin/env bash
# Makes the node a worker, whatever an earlier try left. Reports the revision of its settings.
: "${API_SERVER:?}"

is_registered() {
  curl --fail --silent --show-error --max-time "$(scaled 5)" --output /dev/null --cacert /etc/kubernetes/pki/ca.crt \
    --cert /var/lib/kubelet/pki/kubelet-client-current.pem "https://$API_SERVER/api/v1/nodes/$NODE"
}

if [[ -e /etc/kubernetes/kubelet.conf ]]; then
  doing "register the node again"
  blame kubelet
  # A kubelet registers only as it starts, and after a restore it must forget what it knew. Its pods keep running.
  systemctl restart kubelet
  wait_for 120 "Kubernetes to list the node" is_registered
  [[ -e $STATE/revision ]] || echo unknown >"$STATE/revision"
else
  wipe
  activate
  doing "run kubeadm join"
  blame kubelet
  join_by kubeadm
fi
report "$(<"$STATE/revision")"
