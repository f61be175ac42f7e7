#!/usr/bin/env bash
# Follows prepare.sh on a template's builder. Keeps what was downloaded, and none of the settings.
: "${IMAGES:?}" "${PULL_REQUESTS:?}"

# Through the CRI, as a kubelet would: ctr knows nothing of containerd's logins and proxy, and the release has no crictl.
pull() {
  doing "pull $1"
  local reply
  reply=$(base64 --decode <<<"$2" | curl --silent --show-error --http2-prior-knowledge --output /dev/null --dump-header - \
    --unix-socket /run/containerd/containerd.sock --header 'content-type: application/grpc' --header 'te: trailers' \
    --data-binary @- http://localhost/runtime.v1.ImageService/PullImage)
  [[ $reply == *'grpc-status: 0'* ]] || fail "$(sed -n 's/^grpc-message: //p' <<<"$reply")"
}

deactivate() {
  doing "remove the builder's settings"
  systemctl disable --quiet --now containerd kubelet
  find /usr/local/bin /opt/cni/bin -lname "$ARTIFACT_STORE/*" -delete
  rm -rf "${PATHS[@]}" "$STAGED" "$STATE/active" /var/lib/containerd/io.containerd.grpc.v1.introspection
}

for i in "${!IMAGES[@]}"; do pull "${IMAGES[i]}" "${PULL_REQUESTS[i]}"; done
deactivate
