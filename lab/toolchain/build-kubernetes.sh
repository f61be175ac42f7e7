#!/usr/bin/env bash
# Makes Pulumi's kubernetes plugin, with the schema that it reads from beside itself.
set -euo pipefail
library=$1 module=$2 version=$3
# shellcheck source=go.sh
source "$library"

provider=github.com/pulumi/pulumi-kubernetes/provider/v4
go_build "$module" . pulumi-resource-kubernetes "-X $provider/pkg/version.Version=v$version"
install -m 644 "$(go -C "$module" list -m -f '{{.Dir}}' "$provider")/cmd/pulumi-resource-kubernetes/schema.json" .
