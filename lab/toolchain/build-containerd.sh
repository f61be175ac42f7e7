#!/usr/bin/env bash
# Makes containerd.tar.gz, with the layout of upstream's release archive.
set -euo pipefail
library=$1 module=$2
# shellcheck source=go.sh
source "$library"

project=github.com/containerd/containerd/v2
version=$(go -C "$module" list -m -f '{{.Version}}' "$project")
export GOFLAGS=-tags=urfave_cli_no_docs,no_btrfs,no_devmapper,no_zfs
go_build "$module" tool bin/ "-X $project/version.Version=$version"
tar --create --use-compress-program 'gzip --fast' --remove-files --file containerd.tar.gz bin
