#!/usr/bin/env bash
# Usage, in a mount namespace of its own: with-stack-folder.sh PROJECT STACK_FOLDER COMMAND...
# Only Pulumi.yaml can say where the stack files are. COMMAND alone sees one that does, so the checkout stays as it is.
set -euo pipefail
project=$1 stack_folder=$2
shift 2

# The command line runs in here, and so does each Pulumi that it starts.
! grep --quiet ^stackConfigDir: "$project/Pulumi.yaml" || exec "$@"

copy=$(mktemp)
printf '%s\nstackConfigDir: "%s"\n' "$(<"$project/Pulumi.yaml")" "$stack_folder" >"$copy"
mount --no-mtab --bind "$copy" "$project/Pulumi.yaml"
rm "$copy"
exec "$@"
