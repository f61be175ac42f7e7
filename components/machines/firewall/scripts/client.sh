#!/usr/bin/env bash
# Prints the address that this SSH session comes from. sudo has dropped the variable, but a process above it has it.
process=$$
until grep --quiet --null-data ^SSH_CONNECTION= "/proc/$process/environ"; do
  process=$(awk '$1 == "PPid:" { print $2 }' "/proc/$process/status")
  ((process > 1)) || exit 1
done
tr '\0' '\n' <"/proc/$process/environ" | awk -F '[= ]' '$1 == "SSH_CONNECTION" { print $2 }'
