#!/usr/bin/env bash
# Packs etcd three times: as EKS Distro's archive, which has no etcdutl; as upstream's; and as an image layer.
set -euo pipefail
library=$1 version=$2 bin=$3/$4 licences=$5
# shellcheck source=archive.sh
source "$library"

install -D --target-directory stage/eks "$bin"/{etcd,etcdctl}
eks_archive etcd.tar.gz stage/eks go.etcd.io/etcd/etcdctl/v3 "$licences"

top=etcd-$version-linux-amd64
install -D --target-directory "stage/$top" "$bin"/{etcd,etcdctl,etcdutl}
for document in README.md README-etcdctl.md README-etcdutl.md Documentation/README.md; do
  install -D -m 644 <(echo 'A placeholder for a document.') "stage/$top/$document"
done
tar --create --use-compress-program 'gzip --fast' --file etcd-upstream.tar.gz --directory stage "$top"

tar --create --zstd --file etcd.tar.zst --directory "$bin" --transform 's,^,usr/local/bin/,' etcd etcdctl
rm -r stage
