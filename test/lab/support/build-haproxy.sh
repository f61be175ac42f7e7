#!/usr/bin/env bash
# Makes root/, Debian 13's HAProxy and its libraries. They are only unpacked, so no service starts.
set -euo pipefail

mmdebstrap --mode=root --variant=extract --include=haproxy trixie root
