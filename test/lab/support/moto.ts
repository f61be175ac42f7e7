import { join } from 'node:path';
import execa from 'execa';
import { build } from '../../../lab/cache/recipe';
import { waitUntil } from '../../../lab/wait';

const recipe = { name: 'moto', title: 'moto, for AWS', script: join(__dirname, 'build-moto.sh'), args: ['5.1.22'] };

export type Call = [service: 'iam' | 's3', action: string, parameters: object];

// None of the user's AWS settings or proxies.
const isolated = {
  extendEnv: false,
  env: {
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_EC2_METADATA_DISABLED: 'true',
    MOTO_IAM_LOAD_MANAGED_POLICIES: 'true',
  },
};

/** moto's IAM and S3 on a free loopback port. */
export async function startMoto(region: string) {
  const python = join(await build(recipe), 'environment/bin/python');
  const argv = ['-m', 'moto.server', '--host', '127.0.0.1', '--port', '0'];
  const server = execa(python, argv, { ...isolated, reject: false });
  let log = '';
  server.stderr.on('data', (chunk) => (log += chunk));
  const address = () => /Running on (http:\/\/127\.0\.0\.1:\d+)/.exec(log)?.[1];
  await waitUntil('moto listens', 90, () => address() !== undefined || server.exitCode !== null);
  const endpoint = address();
  if (!endpoint) throw new Error(`moto ended: ${log}`);
  return {
    endpoint,
    /** Makes the calls in turn with boto3, and returns the replies. */
    async call(...calls: Call[]): Promise<any[]> {
      const options = { ...isolated, input: JSON.stringify(calls) };
      return JSON.parse((await execa(python, [join(__dirname, 'call-moto.py'), endpoint, region], options)).stdout);
    },
    async stop() {
      server.kill();
      await server;
    },
  };
}
