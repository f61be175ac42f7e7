#!/usr/bin/env bash
# Run by a timer: saves an etcd snapshot, copies it to S3, and keeps the newest of this node's in both places.
: "${KEEP:?}"
name=$NODE-$(date -u +%Y%m%dT%H%M%SZ).db

all_but_newest() { { grep -E "^$NODE-[0-9]{8}T[0-9]{6}Z\.db\$" || true; } | sort | head -n "-$KEEP"; }

save_snapshot "$name"
find "$SNAPSHOTS" -type f -printf '%f\n' | all_but_newest | while read -r old; do rm "$SNAPSHOTS/$old"; done

if [[ $S3_BUCKET_URL ]]; then
  doing "copy the snapshot to $S3_BUCKET_URL/$S3_FOLDER"
  s3 "/$S3_FOLDER/$name" --upload-file "$SNAPSHOTS/$name"
  doing "delete old snapshots from S3"
  s3 "?list-type=2&prefix=${S3_FOLDER//\//%2F}%2F$NODE-" | grep -oP '(?<=/)[^/<]+(?=</Key>)' | all_but_newest |
    while read -r old; do s3 "/$S3_FOLDER/$old" --request DELETE; done
fi
report "$name"
