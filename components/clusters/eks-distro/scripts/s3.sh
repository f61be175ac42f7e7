#!/usr/bin/env bash
# The backups' bucket, through curl, which signs the requests.
: "${S3_BUCKET_URL?}" "${S3_FOLDER?}" "${S3_REGION?}" "${S3_LOGIN?}"

# s3 PATH CURL_ARGUMENT...
s3() {
  through_proxy curl --fail-with-body --silent --show-error --retry 2 --connect-timeout 20 --max-time 900 \
    --config <(printf 'user = %s\n' "$S3_LOGIN") --aws-sigv4 "aws:amz:$S3_REGION:s3" \
    --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "${@:2}" "$S3_BUCKET_URL$1"
}
