#!/usr/bin/env bash
# Makes libexec/ and lib/: Debian's dqlite shell, its demo server, and their libraries.
set -euo pipefail

unshare --mount mmdebstrap --quiet --mode=root --variant=extract --include=go-dqlite trixie root
install -D --target-directory libexec root/usr/bin/dqlite{,-demo}
install -D --target-directory lib root/usr/lib/x86_64-linux-gnu/lib{dqlite.so.0,uv.so.1,sqlite3.so.0,lz4.so.1}
rm -rf --one-file-system root
