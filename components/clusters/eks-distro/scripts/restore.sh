#!/usr/bin/env bash
# Founds the cluster anew on the fetched snapshot, with this node as its one etcd member.
: "${WORKERS?}"

activate
# What an earlier try left here must not replace the copy of the data from before the restore.
systemctl stop kubelet
rm -rf /var/lib/etcd/member
wipe
write_pki
install -d -m 700 /var/lib/etcd
cp -a "$STATE/restored/member" /var/lib/etcd/
# CoreDNS is in the snapshot, and kubeadm would fail at migrating its -eks- tag.
found_cluster --ignore-preflight-errors DirAvailable--var-lib-etcd --skip-phases addon/coredns

doing "forget the nodes that are not in the cluster now"
for name in $(kubectl_at "$ADDRESS" get nodes --output name); do
  [[ " $NODE $WORKERS " == *" ${name#node/} "* ]] || kubectl_at "$ADDRESS" delete "$name"
done
