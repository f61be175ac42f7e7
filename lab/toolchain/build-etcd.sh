#!/usr/bin/env bash
# Makes bin/, with etcd, etcdctl and etcdutl.
set -euo pipefail
library=$1 module=$2
# shellcheck source=go.sh
source "$library"

go_build "$module" tool bin/
mv bin/server bin/etcd
