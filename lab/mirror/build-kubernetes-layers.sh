#!/usr/bin/env bash
# Makes an image layer of each Kubernetes server.
set -euo pipefail
kubernetes=$1

for program in kube-apiserver kube-controller-manager kube-scheduler kube-proxy; do
  tar --create --zstd --file "$program.tar.zst" --directory "$kubernetes/bin" --transform 's,^,usr/local/bin/,' "$program"
done
