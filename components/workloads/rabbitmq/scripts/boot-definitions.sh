#!/usr/bin/env bash
# Usage: boot-definitions.sh < DEFINITIONS, which are one line.
# Gives this pod the definitions to import if its container restarts. The kubelet takes a minute to update a mounted
# Secret, and never updates one that was immutable. Fails if the broker is still booting, as it then imports the old.
set -euo pipefail
: "${RABBITMQ_CONFIG_FILES:?}" "${AMQP_PORT:?}"

FILE=$HOME/definitions.json

umask 077
head -n 1 >"$FILE.new"
# A connection that broke leaves a part of the line.
[[ $(wc -l <"$FILE.new") == 1 ]]
mv "$FILE.new" "$FILE"
echo "definitions.local.path = $FILE" >"$RABBITMQ_CONFIG_FILES/definitions.conf"
: <"/dev/tcp/127.0.0.1/$AMQP_PORT"
