import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as lab from '../../../lab';
import { build } from '../../../lab/cache/recipe';

export const S3 = { endpoint: `http://${lab.GATEWAY}:8333`, bucket: 'backups', accessKeyId: 'lab-backups' };
export const S3_SECRET = 'planted/s3+secret"4711';

const script = require.resolve('../../../lab/mirror/build-conda.sh');
const seaweedFs = { name: 'seaweedfs', title: 'SeaweedFS, for S3', script, args: ['seaweedfs=4.18'] };

const curl = (path: string, ...args: string[]) =>
  lab.exec(
    [
      'curl',
      '--fail',
      '--silent',
      '--config',
      '-',
      '--aws-sigv4',
      'aws:amz:us-east-1:s3',
      ...args,
      `${S3.endpoint}/${path}`,
    ],
    {
      input: `user = ${JSON.stringify(`${S3.accessKeyId}:${S3_SECRET}`)}\nheader = "x-amz-content-sha256: UNSIGNED-PAYLOAD"`,
    },
  );

/** A real S3 server on the lab's gateway, with one bucket. Returns how to stop it. */
export async function startS3() {
  const folder = mkdtempSync(join(lab.paths.stateDir, 's3-'));
  const credentials = [{ accessKey: S3.accessKeyId, secretKey: S3_SECRET }];
  writeFileSync(
    join(folder, 's3.json'),
    JSON.stringify({ identities: [{ name: 'lab', credentials, actions: ['Admin'] }] }),
  );
  const weed = join(await build(seaweedFs), 'bin/weed');
  const flags = [
    `-dir=${folder}`,
    `-ip=${lab.GATEWAY}`,
    '-s3',
    '-s3.config=s3.json',
    '-master.volumeSizeLimitMB=64',
    '-volume.max=50',
  ];
  const server = lab.exec([weed, 'server', ...flags], { cwd: folder, stdio: 'ignore', reject: false, detached: true });
  await lab.waitUntil('the S3 server makes a bucket', 90, () =>
    curl(S3.bucket, '--request', 'PUT').then(Boolean, () => false),
  );
  return async () => {
    process.kill(-server.pid, 'SIGKILL');
    await server;
  };
}

export async function s3Objects(): Promise<string[]> {
  return (await curl(`${S3.bucket}?list-type=2`)).stdout.match(/(?<=<Key>)[^<]+/g) ?? [];
}
