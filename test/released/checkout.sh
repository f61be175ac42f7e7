#!/usr/bin/env bash
# Puts the released commit into a folder, with this checkout's packages. It needs the git history.
set -euo pipefail
folder=${1:?usage: checkout.sh FOLDER}
release=aaa8e41
cd "$(dirname "$0")/../.."

if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
  echo "This clone lacks the released commit $release; run: git fetch --unshallow" >&2
  exit 1
fi
mkdir -p "$folder"
git archive "$release" | tar --extract --directory "$folder"
ln -sfn "$PWD/node_modules" "$folder/node_modules"
