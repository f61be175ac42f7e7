#!/usr/bin/env bash
# Makes the layer of the local-path-provisioner image.
set -euo pipefail
library=$1 module=$2 version=$3 checksum=$4
# shellcheck source=go.sh
source "$library"

download=$(go mod download -json "github.com/rancher/local-path-provisioner@$version")
field() { sed -n "s/^\t\"$1\": \"\(.*\)\",\?$/\1/p" <<<"$download"; }
[[ $(field Sum) == "$checksum" ]] || { echo "local-path-provisioner $version is not the pinned source" >&2 && exit 1; }

# Our go.mod takes the place of its own, whose libraries are newer than those of the kubernetes plugin.
# With the plugin's, 18 packages are left to compile instead of 361.
install -D -m 644 --target-directory source "$(field Dir)"/*.go "$module"/go.{mod,sum}
go_build source . usr/bin/local-path-provisioner "-X main.VERSION=$version"
tar --create --zstd --remove-files --file provisioner.tar.zst usr
rm -r source
