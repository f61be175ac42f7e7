#!/usr/bin/env bash
# Records the interface of the released commit, and what it makes of each stack file in stacks/.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
release=$(mktemp -d)
trap 'rm -rf "$release"' EXIT

"$here/checkout.sh" "$release"
ln -s "$here" "$release/test/released"
cd "$release"
node --require tsx/cjs "$here/list-interface.ts" >"$here/interface.txt"
for file in "$here"/stacks/Pulumi.*.yaml; do
  stack=$(basename "$file" .yaml)
  node --require tsx/cjs "$here/record-state.ts" "${stack#Pulumi.}"
done
