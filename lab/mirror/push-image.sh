#!/usr/bin/env bash
# Usage: push-image.sh REFERENCE ENTRYPOINT COMMAND LAYER...
# Pushes an image and prints its digest. ENTRYPOINT and COMMAND are comma-separated, and may be empty.
set -euo pipefail
reference=$1 entrypoint=$2 command=$3
shift 3

crane append --oci-empty-base --new_tag "$reference" "${@/#/--new_layer=}" >/dev/null
pushed=$(crane mutate "$reference" --set-platform linux/amd64 --entrypoint "$entrypoint" --cmd "$command" \
  --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin)
echo "${pushed#*@}"
