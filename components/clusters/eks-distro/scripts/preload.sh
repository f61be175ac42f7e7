#!/usr/bin/env bash
# Follows prepare.sh on a template's builder. Keeps what was downloaded, and none of the settings.
declare -a IMAGES

deactivate() {
  doing "remove the builder's settings"
  systemctl disable --quiet --now containerd kubelet
  find /usr/local/bin /opt/cni/bin -lname "$ARTIFACT_STORE/*" -delete
  rm -rf "${PATHS[@]}" "$STAGED" "$STATE/active" /var/lib/containerd/io.containerd.grpc.v1.introspection
}

doing "pull the template's images"
pull_images 300 "${IMAGES[@]}"
deactivate
