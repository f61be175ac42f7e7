import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';
import * as lab from '../../../lab';
import { conda } from './package';

export const VAULT_ADDRESS = 'https://127.0.0.1:8200';
export const POSTGRES_URL = 'postgres://pulumi@127.0.0.1:5432/postgres?sslmode=disable';

const succeeds = (work: Promise<unknown>) =>
  work.then(
    () => true,
    () => false,
  );

/** Real Vault and real PostgreSQL, on the lab's loopback. */
export async function startTeamServers(folder: string) {
  const bin = await conda(join(folder, 'servers'), 'vault=2.0', 'postgresql=18');
  const [certificates, data] = ['vault', 'postgres'].map((name) => join(folder, name));
  for (const path of [certificates, data]) mkdirSync(path);
  await execa('chown', ['nobody', data]);

  const caFile = join(certificates, 'vault-ca.pem');
  const env = { VAULT_ADDR: VAULT_ADDRESS, VAULT_CACERT: caFile, VAULT_TOKEN: 'root', VAULT_DEV_ROOT_TOKEN_ID: 'root' };
  const vault = async (args: string, input?: string) =>
    (await lab.exec([join(bin, 'vault'), ...args.split(' ')], { env, input })).stdout;
  const postgres = (program: string, ...args: string[]) =>
    ['setpriv', '--reuid=nobody', '--regid=nogroup', '--clear-groups', join(bin, program), ...args] as const;

  await lab.exec(postgres('initdb', '--username=pulumi', '--auth=trust', data), { cwd: folder });
  const quietly = { env, cwd: folder, stdio: 'ignore', reject: false } as const;
  const servers = [
    lab.exec(
      [join(bin, 'vault'), 'server', '-dev-tls', `-dev-tls-cert-dir=${certificates}`, '-dev-no-store-token'],
      quietly,
    ),
    lab.exec(postgres('postgres', '-D', data, '-k', data), quietly),
  ];
  const sql = async (query: string) => (await lab.exec([join(bin, 'psql'), POSTGRES_URL, '-Atc', query])).stdout;
  await lab.waitUntil('Vault and PostgreSQL answer', 60, () =>
    succeeds(Promise.all([vault('read sys/mounts/secret'), sql('select 1')])),
  );
  const stop = () => Promise.all(servers.map((server) => (server.kill('SIGINT'), server)));
  return { vault, sql, caFile, stop };
}
