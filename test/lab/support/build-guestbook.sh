#!/usr/bin/env bash
# Makes plain/, kubebuilder's Guestbook with a finalizer and a status, and hooked/, the same with a webhook.
# Each has the layer of its image beside it.
set -euo pipefail
library=$1 pins=$2 tools=$3 logic=$4
# shellcheck source=../../../lab/toolchain/go.sh
source "$library"

scaffold() {
  "$tools/kubebuilder" init --domain example.com --repo example.com/guestbook --project-name guestbook --fetch-deps=false
  "$tools/kubebuilder" create api --group webapp --version v1 --kind Guestbook --resource --controller --make=false
}

fill_in() {
  install -m 644 "$logic" internal/controller/logic.go
  sed -i 's/return ctrl.Result{}, nil/return ctrl.Result{}, r.keep(ctx, req.NamespacedName)/' internal/controller/guestbook_controller.go
  # shellcheck disable=SC2016
  sed -i '/^type GuestbookStatus struct/a Conditions []metav1.Condition `json:"conditions,omitempty"`' api/v1/guestbook_types.go
  sed -i 's/# TODO(user): Add fields here/foo: bar/' config/samples/webapp_v1_guestbook.yaml
}

add_webhook() {
  "$tools/kubebuilder" create webhook --group webapp --version v1 --kind Guestbook --programmatic-validation --make=false
}

generate() {
  "$tools/controller-gen" object rbac:roleName=manager-role crd webhook paths=./... output:crd:artifacts:config=config/crd/bases
}

# With the kubernetes plugin's libraries, and without the login to the metrics, little is left to compile.
shorten_build() {
  local runtime
  runtime=$(go list -m -f '{{.Path}}@{{.Version}}' sigs.k8s.io/controller-runtime)
  sed -i '/metrics\/filters"/d; /= filters\./d' cmd/main.go
  install -m 644 --target-directory . "$pins"/go.{mod,sum}
  go mod edit -module example.com/guestbook
  go get "$runtime" ./cmd
}

finish() (
  cd "$1"
  generate
  shorten_build
  go_build . ./cmd manager
  tar --create --zstd --remove-files --file "../$1.tar.zst" manager
)

mkdir plain
(cd plain && scaffold)
(cd plain && fill_in)
cp -r plain hooked
(cd hooked && add_webhook)
finish plain
finish hooked
