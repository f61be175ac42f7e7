import { appendFileSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import execa from 'execa';
import { StackClient } from '../../automation';
import { parseYaml } from '../../automation/stack-file/yaml-file';
import { checkStack } from '../../config';
import { valuesOf } from '../../config/yaml';
import { preparePulumi } from '../../lab/toolchain/command';
import { PROD, project, SAVED_AS } from '../automation/fixture';

describe("with Pulumi's own CLI and no cluster", () => {
  async function offline(bytes: string | Buffer, code = '', passphrase = 'offline') {
    const { argv, env: toolchain } = await preparePulumi(false);
    const dir = project(bytes);
    writeFileSync(
      join(dir, 'Pulumi.yaml'),
      'name: proxmox-eksd\nruntime: { name: nodejs, options: { typescript: false } }\n',
    );
    writeFileSync(join(dir, 'index.js'), code);
    symlinkSync(resolve('node_modules'), join(dir, 'node_modules'));
    const backend = mkdtempSync(join(dirname(dir), 'backend-'));
    const env = { ...toolchain, PULUMI_BACKEND_URL: `file://${backend}`, PULUMI_CONFIG_PASSPHRASE: passphrase };
    return {
      client: new StackClient({ stack: 'prod', dir, env, pulumiCommand: argv[0] }),
      pulumi: async (...args: string[]) => (await execa(argv[0], args, { cwd: dir, env })).stdout,
      file: join(dir, 'Pulumi.prod.yaml'),
      env,
    };
  }

  test('validate and Pulumi read a file alike, however it was saved', async () => {
    const { client, pulumi, file } = await offline(PROD);
    await pulumi('stack', 'init', 'prod');
    const numbers =
      '    cilium: { values: { mode: 0644, limits: { cpu: 1_000 }, a: 0o17, b: "yes", c: ~, d: 1:30, <<: { e: True } } }\n';
    for (const save of Object.values(SAVED_AS)) {
      writeFileSync(file, save(PROD.replace('    cni:', `${numbers}$&`)));
      const config = Object.entries<any>(JSON.parse(await pulumi('config', '--json')));
      const sections = Object.fromEntries(config.map(([key, { objectValue }]) => [key.split(':')[1], objectValue]));
      expect(await client.settings()).toEqual(checkStack('It', sections));
    }
  });

  test('each scalar is read as Pulumi reads it', async () => {
    const { pulumi, file } = await offline(PROD);
    await pulumi('stack', 'init', 'prod');
    const scalars = `010 08 09.5 -010 +5 -0 0o17 0X1f 0b11 0x 1_000 1_ _1 0_1 1e3 1e400 1.30 1. .5 1:30 1-36-7 1.2.3 +
      12345678901234567890 yes Off y True tRue NULL ~ = 2024-13-45 2024-02-30 2024-01-15T10:00:00`.split(/\s+/);
    const text = `config:\n  proxmox-eksd:a: [${scalars.join(' , ')} , !!str 010, !!int "010", !a 1, !!binary aGk=]\n`;
    writeFileSync(file, text);
    const { objectValue } = JSON.parse(await pulumi('config', '--json'))['proxmox-eksd:a'];
    expect(valuesOf(parseYaml('It', text).written)).toEqual({ config: { 'proxmox-eksd:a': objectValue } });
  });

  test('plain `pulumi up` refuses what YAML would change, and inherits from Pulumi.yaml as validate does', async () => {
    const program = `
      require('tsx/cjs');
      exports.network = require(${JSON.stringify(resolve('config'))}).readStackConfig().clusterStage.network;`;
    const { client, pulumi, file } = await offline(PROD, program);
    await pulumi('stack', 'init', 'prod');
    const text = readFileSync(file, 'utf8');
    writeFileSync(file, text.replace('firstVmId: 411', 'firstVmId: 0411'));
    await expect(pulumi('up', '--yes')).rejects.toThrow(/pools.worker.firstVmId: is 0411, .* octal number 265/);

    writeFileSync(file, text);
    const inherited = 'config:\n  network: { value: { mtu: 1400 } }\n  network.searchDomain: example.net\n';
    appendFileSync(join(client.dir, 'Pulumi.yaml'), inherited);
    await pulumi('up', '--yes', '--skip-preview');
    expect(await client.outputs()).toEqual({ network: (await client.settings()).clusterStage.network });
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

  /** A program that starts as index.ts does, and stores a secret. */
  const GUARDED = `
    require('tsx/cjs');
    const pulumi = require('@pulumi/pulumi');
    require(${JSON.stringify(resolve('config/passphrase.ts'))}).guardPassphrase();
    new pulumi.ComponentResource('test:index:Keys', 'keys').registerOutputs({ key: pulumi.secret('a key') });`;

  test('an empty passphrase makes no stack and no resource, and a stack that has resources previews but is not changed', async () => {
    const { client, pulumi, file, env } = await offline(PROD, GUARDED, '');
    await expect(client.up()).rejects.toMatchObject({
      code: 'engine',
      message: expect.stringMatching(/missing or empty/),
    });
    expect([await pulumi('stack', 'ls', '--json'), readFileSync(file, 'utf8')]).toEqual(['[]', PROD]);

    await pulumi('stack', 'init', 'prod');
    expect(await pulumi('preview')).toMatch(/passphrase is empty.*`up` refuses/);
    await expect(client.up()).rejects.toThrow(/passphrase is empty/);
    // As with a prompt, only the salt in the stack file now shows the program that the passphrase is empty.
    Object.assign(env, { PULUMI_CONFIG_PASSPHRASE: undefined, PULUMI_CONFIG_PASSPHRASE_FILE: '/dev/null' });
    await expect(pulumi('up', '--yes', '--skip-preview')).rejects.toThrow(/passphrase is empty/);
    expect(await pulumi('stack', 'export')).not.toContain('test:index:Keys');

    const program = join(client.dir, 'index.js');
    writeFileSync(program, GUARDED.replace('.guardPassphrase()', ''));
    await client.up();
    writeFileSync(program, GUARDED);
    expect(await pulumi('preview', '--expect-no-changes')).toMatch(/warning: .*passphrase is empty/);
    await expect(pulumi('up', '--yes', '--skip-preview')).rejects.toThrow(/change-secrets-provider passphrase/);
    expect(await pulumi('stack', 'export')).toContain('test:index:Keys');
  });

  test('validate refuses config from the very byte at which Pulumi can no longer start the program', async () => {
    const { client, pulumi, file } = await offline(PROD);
    await pulumi('stack', 'init', 'prod');
    await pulumi('config', 'set', '--secret', 'proxmoxApiToken', 'eksd@pve!pulumi=secret');
    const text = readFileSync(file, 'utf8');
    const isValid = (length: number) => {
      writeFileSync(file, text.replace('    cni:', `    cilium: { values: { a: '"<é${'a'.repeat(length)}' } }\n$&`));
      return client.settings().then(Boolean, () => false);
    };
    let [fits, overflows] = [0, 2 ** 18];
    while (overflows - fits > 1) {
      const middle = (fits + overflows) >> 1;
      if (await isValid(middle)) fits = middle;
      else overflows = middle;
    }
    await isValid(fits);
    await pulumi('preview');
    await isValid(overflows);
    await expect(pulumi('preview')).rejects.toThrow(/argument list too long/);
  });
});
