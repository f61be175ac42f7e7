#!/usr/bin/env bash
declare -a PROXY

# Only single commands get the proxy: kubeadm would copy it into the control plane's pods.
through_proxy() (
  for variable in "${PROXY[@]}"; do export "${variable?}"; done
  # curl knows a domain as .corp.example, and not as *.corp.example.
  [[ -z ${no_proxy:-} ]] || no_proxy=${no_proxy//'*.'/.}
  "$@"
)
