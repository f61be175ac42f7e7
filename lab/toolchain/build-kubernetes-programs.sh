#!/usr/bin/env bash
# Makes bin/, with kubeadm, kubectl, the kubelet and the servers of a Kubernetes version that conda-forge lacks.
set -euo pipefail
library=$1 module=$2
# shellcheck source=go.sh
source "$library"

version=$(go -C "$module" list -m -f '{{.Version}}' k8s.io/kubernetes)
IFS=. read -r _ minor _ <<<"$version"
# As in EKS Distro's builds, the version ends in a commit, which makes it a pre-release to kubeadm.
commit=$(sha1sum <<<"$version" | cut -c 1-40)
flags=
for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
  for value in "gitVersion=$version-eks-${commit:0:7}" gitMajor=1 "gitMinor=$minor+" "gitCommit=$commit" gitTreeState=archive; do
    flags+=" -X $package.$value"
  done
done
go_build "$module" tool bin/ "$flags"
