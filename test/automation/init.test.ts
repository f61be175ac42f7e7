import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { init as initProject } from '../../automation/init';
import { preparationCommands } from '../../automation/init/connect';
import { StackFile } from '../../automation/stack-file';
import { failureOf } from '../support/refusal';
import { emptyFolder, project, PROD } from './fixture';

/** The folder of a copy of the package that npm has installed in the project `tools`, from `resolved`. */
function installed(resolved?: string) {
  const modules = join(emptyFolder(), 'tools/node_modules');
  mkdirSync(join(modules, 'proxmox-eksd'), { recursive: true });
  writeFileSync(join(modules, '../packed.tgz'), '');
  const packages = { 'node_modules/proxmox-eksd': { resolved } };
  if (resolved) writeFileSync(join(modules, '.package-lock.json'), JSON.stringify({ packages }));
  return join(modules, 'proxmox-eksd');
}

async function init(dir: string, stack = 'dev', packageDir = installed(), flags = {}) {
  await initProject({ dir, stack, packageDir, flags, env: {} });
  return (file: string) => readFileSync(join(dir, file), 'utf8');
}

const COMMIT = 'git+ssh://git@example.net/ops/proxmox-eksd.git#0123abc';

describe('init', () => {
  test('names no dependency if it does not know where the package came from', async () => {
    expect(JSON.parse((await init(emptyFolder()))('package.json'))).toEqual({ private: true });
  });

  test('makes a valid stack, adds another, and overwrites none', async () => {
    const dir = join(emptyFolder(), 'new');
    expect((await init(dir))('index.js')).toBe("module.exports = require('proxmox-eksd/program');\n");
    await init(dir, 'Site_2');
    expect(StackFile.read(dir, 'Site_2').check().clusterStage.cluster.name).toBe('eksd-site-2');
    expect(await failureOf(init(dir))).toMatch(/Pulumi.dev.yaml: exists already/);
  });

  test('merges into an ES module package', async () => {
    const dir = emptyFolder();
    writeFileSync(join(dir, 'package.json'), '\uFEFF{\r\n  "type": "module",\r\n  "dependencies": { "a": "1" }\r\n}');
    writeFileSync(join(dir, '.gitignore'), '/node_modules/');
    const text = await init(dir, 'dev', installed(COMMIT));
    expect(JSON.parse(text('package.json'))).toEqual({
      type: 'module',
      dependencies: { a: '1', 'proxmox-eksd': COMMIT },
    });
    expect(text('.gitignore')).toBe('/node_modules/\nkubeconfig\n');
    expect(parse(text('Pulumi.yaml')).main).toBe('index.cjs');
  });

  test('writes nothing if a file is in its way', async () => {
    const dir = emptyFolder();
    writeFileSync(join(dir, 'index.js'), '');
    expect(await failureOf(init(dir))).toMatch(/index.js: exists already/);
    expect(readdirSync(dir)).toEqual(['index.js']);
  });
});

test.each([
  ['a git commit', 'git+ssh://git@example.net/ops/eksd.git#0123abc', 'git+ssh://git@example.net/ops/eksd.git#0123abc'],
  [
    'a URL with a token',
    'git+https://me:planted@example.net/eksd.git#0123abc',
    'git+https://example.net/eksd.git#0123abc',
  ],
  ['a tarball', 'file:packed.tgz', 'file:../tools/packed.tgz'],
  ['a tarball that is gone', 'file:gone.tgz', undefined],
  ['a place that npm has no record of', undefined, undefined],
])('the source of a package from %s', async (_, resolved, source) => {
  const packageDir = installed(resolved);
  const text = await init(join(packageDir, '../../../clusters'), 'dev', packageDir);
  expect(JSON.parse(text('package.json')).dependencies?.['proxmox-eksd']).toBe(source);
});

test("the README's first run has the commands that init prints", async () => {
  const request = { dir: emptyFolder(), stack: 'prod', packageDir: installed(COMMIT), flags: {}, env: {} };
  const { nextCommands } = await initProject(request);
  const firstRun = readFileSync('README.md', 'utf8')
    .split('\n## ')
    .find((section) => section.startsWith('First run'));
  const [install, run] = [...firstRun.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block);
  const commands = (lines: string[]) => lines.map((line) => line.replace(/ +#.*/, '').trim());
  expect(install).toContain('proxmox-eksd init -s prod');
  expect(commands(run.match(/.+/g))).toEqual(commands(nextCommands.match(/^ {2}.+/gm)));
});

test("the README's pveum lines are those that init prints", () => {
  expect(readFileSync('README.md', 'utf8')).toContain(`\`\`\`sh\n${preparationCommands({})}\`\`\``);
});

describe('without an endpoint', () => {
  const settingsOf = (dir: string, stack: string) => StackFile.read(dir, stack).check().clusterStage.parsed;

  test('the first stack has the comments and examples of the template', async () => {
    const text = (await init(emptyFolder()))('Pulumi.dev.yaml');
    const [, ...template] = readFileSync('automation/templates/stack.txt', 'utf8')
      .replaceAll('STACK', 'dev')
      .split('\n');
    expect(text.split('\n').slice(1)).toEqual(template.filter((line) => !line.includes('caFile')));
  });

  test('each further stack keeps clear of the others', async () => {
    const dir = emptyFolder();
    const names = ['a.b', 'a_b', 'c'];
    for (const name of names) await init(dir, name);
    const rows = names
      .map((name) => settingsOf(dir, name))
      .map(({ cluster, pools, template }) => [cluster.name, cluster.vip, pools.worker.firstVmId, template.vmId]);
    expect(rows).toEqual([
      ['eksd-a-b', '192.168.30.100', 411, 9000],
      ['eksd-a-b-2', '192.168.30.130', 511, 9100],
      ['eksd-c', '192.168.30.160', 611, 9200],
    ]);
  });

  test('a sibling counts however it is written, even if it is not valid yet', async () => {
    const dir = project(`config:
      Proxmox: { Hosts: [a] }
      cluster: '{"Name": "EKSD-dev", "vip": "10.0.0.130"}'
      proxmox-eksd:pools:
        w: { count: '40', FirstAddress: 192.168.30.70, firstVmId: '470', members: { 2: { vmId: 650 } } }
      addons: { loadBalancer: [192.168.30.120 - 192.168.30.129] }`);
    await init(dir);
    expect(settingsOf(dir, 'dev')).toMatchObject({
      cluster: { name: 'eksd-dev-2', vip: '192.168.30.130', routerId: 255 },
      pools: { cp: { firstVmId: 701 } },
      template: { vmId: 9100 },
    });
  });

  test('what Pulumi.yaml gives every stack still holds', async () => {
    const dir = project(
      PROD,
      'config:\n  proxmox-eksd:cluster: { value: { cni: routed } }\n  proxmox-eksd:storage: { value: { type: local } }\n',
    );
    expect((await init(dir))('Pulumi.dev.yaml')).not.toContain('storage');
    expect(settingsOf(dir, 'dev').cluster).toMatchObject({ cni: 'routed' });
  });

  test('a file to start from may choose MicroK8s and an existing template, and lack a secret', async () => {
    const dir = emptyFolder();
    const from = join(dir, 'start.yaml');
    const mirrors = "{ proxy: { url: 'http://proxy:3128', username: me } }";
    writeFileSync(
      from,
      `cluster: { distribution: microk8s, channel: 1.33/stable }\ntemplate: { existing: '010' }\nmirrors: ${mirrors}`,
    );
    const { notes } = await initProject({ dir, stack: 'dev', packageDir: dir, flags: { from }, env: {} });
    expect(notes).toEqual([expect.stringContaining('set the secret proxyPassword')]);
    expect(readFileSync(join(dir, 'Pulumi.dev.yaml'), 'utf8')).toContain('existing: "010"');
  });

  test('every bad flag is named at once, and nothing is written', async () => {
    const dir = emptyFolder();
    const flags = {
      endpoint: 'pve:8006',
      caFile: 'LICENSE',
      workers: 'many',
      subnet: '10.0.0.0/24',
      gateway: '10.0.1.1',
    };
    const message = await failureOf(init(dir, 'dev', installed(), { ...flags, from: 'Pulumi.prod.yaml' }));
    expect(new Set(message.match(/--[\w-]+(?=: )/g))).toEqual(
      new Set(['--endpoint', '--workers', '--ca-file', '--gateway', '--from']),
    );
    expect(message).toContain('sets cluster.vip, which init chooses');
    expect(readdirSync(dir)).toEqual([]);
  });
});
