#!/usr/bin/env bash
# Makes Pulumi's kubernetes plugin, with the schema that it reads from beside itself.
set -euo pipefail
library=$1 module=$2 version=$3
# shellcheck source=go.sh
source "$library"

provider=github.com/pulumi/pulumi-kubernetes/provider/v4
go -C "$module" mod download "$provider"
cp -r --no-preserve=mode "$module" source
cp -r --no-preserve=mode "$(go -C "$module" list -m -f '{{.Dir}}' "$provider")" source/provider
go -C source mod edit -replace "$provider=./provider"

# Usage: edit FILE FROM TO. Replaces the first occurrence of FROM.
edit() {
  local file=source/provider/pkg/$1 text
  text=$(<"$file")
  [[ $text == *"$2"* ]] || { echo "The kubernetes plugin's $1 no longer holds: $2" >&2 && exit 1; }
  printf '%s\n' "${text/"$2"/"$3"}" >"$file"
}

# The newest source that Go can download takes over any object that it is asked to create. From 4.29 on, the plugin
# sends a plain create unless upsertExistingObjects is set, so these edits make this one do the same.
echo 'var Upsert bool' >>source/provider/pkg/await/await.go
edit provider/provider.go 'vars := req.GetVariables()' \
  'vars := req.GetVariables(); await.Upsert = vars["kubernetes:config:upsertExistingObjects"] == "true"'
edit await/await.go 'if c.ServerSideApply {' \
  'if c.ServerSideApply && (Upsert || kinds.IsPatchResource(c.URN, c.Inputs.GetKind())) {'
edit await/await.go 'outputs, err = client.Create(' \
  'options.FieldManager = "pulumi-kubernetes"; outputs, err = client.Create('

go_build source . pulumi-resource-kubernetes "-X $provider/pkg/version.Version=v$version"
install -m 644 source/provider/cmd/pulumi-resource-kubernetes/schema.json .
rm -r source
