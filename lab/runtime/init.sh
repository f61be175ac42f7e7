#!/usr/bin/env bash
# The first process of the lab's PID namespace. It reaps orphans, and when it ends the kernel ends all the others.
set -euo pipefail
"$@" &
wait $!
