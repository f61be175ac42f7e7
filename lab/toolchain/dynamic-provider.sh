#!/usr/bin/env bash
# Pulumi starts this in the project's folder, so the SDK is the one that serialised the provider.
set -euo pipefail
exec node "$(node --print 'require.resolve("@pulumi/pulumi/cmd/dynamic-provider")')" "$@"
