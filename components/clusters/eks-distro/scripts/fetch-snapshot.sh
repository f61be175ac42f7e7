#!/usr/bin/env bash
# Gets the snapshot to restore, and proves it whole, before anything is stopped.
: "${FROM_S3?}" "${FROM_NODE?}" "${UPLOADED:?}" "${CLUSTER_CA:?}" "${UNDO_SNAPSHOT:?}"
snapshot=$STATE/restore.db

doing "fetch the snapshot"
umask 077
if [[ $FROM_S3 ]]; then
  s3 "/$S3_FOLDER/$FROM_S3" --output "$snapshot" || fail "could not download $S3_BUCKET_URL/$S3_FOLDER/$FROM_S3"
elif [[ $FROM_NODE ]]; then
  cp "$SNAPSHOTS/$FROM_NODE" "$snapshot" || fail "this node has only: $(ls -m "$SNAPSHOTS")"
else
  cp "$UPLOADED" "$snapshot"
fi

doing "check the snapshot"
rm -rf "$STATE/restored"
# The higher revision makes every client that watches the API list again.
etcdutl snapshot restore "$snapshot" --data-dir "$STATE/restored" --name "$NODE" \
  --initial-cluster "$NODE=https://$ADDRESS:2380" --initial-advertise-peer-urls "https://$ADDRESS:2380" \
  --initial-cluster-token "restored-$(date +%s)" --bump-revision 1000000000 --mark-compacted
# Secrets, tokens and the nodes' certificates work only with the keys that this stack holds.
grep -qaF "$(sed -n 2p <<<"$CLUSTER_CA")" "$snapshot" || fail "the snapshot is of another cluster"
rm -f "$snapshot" "$UPLOADED"

# A restore from this one undoes the restore.
if etcd_at "$ADDRESS" endpoint status; then save_snapshot "$UNDO_SNAPSHOT"; fi
