#!/usr/bin/env bash
# Makes the layer that every RabbitMQ image shares: Erlang, and Debian's builds of tools that the official image has too.
set -euo pipefail
root=$1/root files=$2 erlang_version=$3
libraries=usr/lib/x86_64-linux-gnu
loader=usr/lib64/ld-linux-x86-64.so.2

# Usage: stage PATH...
stage() {
  (cd "$root" && cp --recursive --dereference --parents "$@" "$OLDPWD/stage")
}

stage_tools() {
  local programs
  mapfile -t programs < <(
    cd "$root/var/lib/dpkg/info" &&
      grep --no-filename '^/usr/bin/.' {bash,coreutils,dash,diffutils,findutils,grep,gzip,hostname,sed,tar}.list | cut -c2-
  )
  stage "${programs[@]}" usr/bin/{getconf,getent,mawk,openssl,pgrep,ps,setpriv} "$loader" usr/lib/locale/C.utf8
  ln -s mawk stage/usr/bin/awk
  ln -s usr/{bin,lib,lib64} stage
}

stage_erlang() {
  local from=environment/lib/erlang application
  micromamba create --yes --quiet --no-deps --root-prefix "$PWD/mamba" --prefix "$PWD/environment" \
    --override-channels --channel conda-forge "erlang=$erlang_version"
  mkdir -p stage/opt/erlang/lib
  mv "$from"/{bin,erts-*,releases} stage/opt/erlang
  for application in asn1 compiler crypto eldap erts inets kernel mnesia os_mon public_key runtime_tools sasl ssl \
    stdlib syntax_tools tools xmerl; do
    mv "$from/lib/$application"-* stage/opt/erlang/lib
  done
  sed -i "s,$PWD/$from,/opt/erlang," stage/opt/erlang/{,erts-*/}bin/erl
  rm -rf mamba environment stage/opt/erlang/{lib/*,erts-*}/{doc,examples,include,lib,src}
}

stage_libraries() {
  local file needed
  mapfile -t needed < <(
    find stage/usr/bin stage/opt/erlang -type f \( -executable -o -name '*.so' \) | while read -r file; do
      # The loader refuses scripts.
      "$root/$loader" --library-path "$root/$libraries" --list "$file" 2>/dev/null || true
    done | awk -v folder="$libraries" '$2 == "=>" && $1 !~ "/" { print folder "/" $1 }' | sort -u
  )
  stage "${needed[@]}" "$libraries/ossl-modules/legacy.so"
}

stage_settings() {
  cp --recursive "$files/." stage
  stage etc/ssl/certs/ca-certificates.crt
  install -d -m 700 stage/root
  install -d -m 1777 stage/tmp
  install -d -m 1777 -o 999 -g 999 stage/{var/lib/rabbitmq,var/log/rabbitmq,etc/rabbitmq,etc/rabbitmq/conf.d}
  chown --recursive 999:999 stage/etc/rabbitmq
  # Whatever the umask of the checkout was.
  chmod --recursive a+rX stage/{etc,usr}
}

mkdir stage
stage_tools
stage_erlang
stage_libraries
stage_settings
tar --create --zstd --numeric-owner --file system.tar.zst --directory stage .
rm -r stage
