#!/usr/bin/env bash
# Makes the layer with RabbitMQ itself, laid out as in the official image.
set -euo pipefail
version=$1
home=stage/opt/rabbitmq

micromamba create --yes --quiet --no-deps --root-prefix "$PWD/mamba" --prefix "$PWD/environment" \
  --override-channels --channel conda-forge "rabbitmq-server=$version"
mkdir -p stage/opt
mv environment/lib/rabbitmq "$home"
rm -rf mamba environment "$home/sbin/rabbitmq-script-wrapper"
sed -i 's/^SYS_PREFIX=.*/SYS_PREFIX=/' "$home/sbin/rabbitmq-defaults"

# The commands are seven copies of one program, which would be most of the layer.
for command in "$home"/escript/*rabbitmq*; do
  if [[ ! $command -ef $home/escript/rabbitmqctl ]] && cmp --silent "$command" "$home/escript/rabbitmqctl"; then
    ln --force "$home/escript/rabbitmqctl" "$command"
  fi
done

chown --recursive 999:999 "$home"
tar --create --zstd --numeric-owner --file server.tar.zst --directory stage opt
rm -r stage
