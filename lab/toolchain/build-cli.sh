#!/usr/bin/env bash
# Makes the Pulumi CLI, and what it expects beside itself to run a Node program.
set -euo pipefail
library=$1 cli_module=$2 language_module=$3 dynamic_provider=$4
# shellcheck source=go.sh
source "$library"

version=$(go -C "$cli_module" list -m -f '{{.Version}}' github.com/pulumi/pulumi/pkg/v3)
go_build "$cli_module" github.com/pulumi/pulumi/pkg/v3/cmd/pulumi pulumi \
  "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$version"
go_build "$language_module" github.com/pulumi/pulumi/sdk/v3/nodejs/cmd/pulumi-language-nodejs pulumi-language-nodejs-host
go_build "$language_module" . pulumi-language-nodejs
install "$dynamic_provider" pulumi-resource-pulumi-nodejs
