import execa from 'execa';
import { mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { StackClient } from '../../automation';
import { checkStack } from '../../config';
import { preparePulumi } from '../../lab/toolchain/command';
import { PROD, project, SAVED_AS } from '../automation/fixture';

describe("with Pulumi's own CLI and no cluster", () => {
  async function offline(bytes: string | Buffer, code = '') {
    const { argv, env: toolchain } = await preparePulumi(false);
    const dir = project(bytes);
    writeFileSync(
      join(dir, 'Pulumi.yaml'),
      'name: proxmox-eksd\nruntime: { name: nodejs, options: { typescript: false } }\n',
    );
    writeFileSync(join(dir, 'index.js'), code);
    symlinkSync(resolve('node_modules'), join(dir, 'node_modules'));
    const backend = mkdtempSync(join(dirname(dir), 'backend-'));
    const env = { ...toolchain, PULUMI_BACKEND_URL: `file://${backend}`, PULUMI_CONFIG_PASSPHRASE: 'offline' };
    return {
      client: new StackClient({ stack: 'prod', dir, env, pulumiCommand: argv[0] }),
      pulumi: async (...args: string[]) => (await execa(argv[0], args, { cwd: dir, env })).stdout,
      file: join(dir, 'Pulumi.prod.yaml'),
    };
  }

  test('validate and Pulumi read a file alike, however it was saved', async () => {
    const { client, pulumi, file } = await offline(PROD);
    await pulumi('stack', 'init', 'prod');
    const numbers = '    kubelet: { config: { a: 010, b: 1_000, c: 0x10, d: yes, e: 08, <<: { f: 1 } } }\n';
    for (const save of Object.values(SAVED_AS)) {
      writeFileSync(file, save(PROD.replace('    cni:', `${numbers}$&`)));
      const config = Object.entries<any>(JSON.parse(await pulumi('config', '--json')));
      const sections = Object.fromEntries(config.map(([key, { objectValue }]) => [key.split(':')[1], objectValue]));
      expect(await client.settings()).toEqual(checkStack('It', sections));
    }
  });

  test('two stacks are made and applied at once, and their files gain only a salt', async () => {
    const saved = SAVED_AS['UTF-16LE and CRLF'];
    const both = await Promise.all([1, 2].map((n) => offline(saved(PROD), `exports.n = ${n};`)));
    await Promise.all(both.map(({ client }) => client.up()));
    expect(await Promise.all(both.map(({ client }) => client.outputs()))).toEqual([{ n: 1 }, { n: 2 }]);

    const [{ client, pulumi, file }] = both;
    expect(readFileSync(file, 'utf16le').replace(/encryptionsalt: .*\r\n/, '')).toBe(saved(PROD).toString('utf16le'));
    expect(JSON.parse(await pulumi('stack', 'ls', '--json'))).toMatchObject([{ name: 'prod', current: false }]);

    await pulumi('config', 'set', '-s', 'prod', '--secret', '--path', 'cluster.region', 'north');
    expect((await client.settings()).clusterStage.cluster.region).toBe('north');
  });
});
