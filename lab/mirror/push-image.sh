#!/usr/bin/env bash
# Usage: push-image.sh REFERENCE ENTRYPOINT COMMAND VARIABLES LAYER...
# Pushes an image and prints its digest. The three lists are comma-separated; the first two may be empty.
set -euo pipefail
reference=$1 entrypoint=$2 command=$3
IFS=, read -ra variables <<<"$4"
shift 4

crane append --oci-empty-base --new_tag "$reference" "${@/#/--new_layer=}" >/dev/null
pushed=$(crane mutate "$reference" --set-platform linux/amd64 --entrypoint "$entrypoint" --cmd "$command" \
  "${variables[@]/#/--env=}")
echo "${pushed#*@}"
