import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import execa from 'execa';
import { conda, Consumer, pack, scratchFolder } from './support/package';
import { slow, stepsOf } from './support/stack';

const folder = scratchFolder();
// A backend of their own, and no token, so that the lab's VMs are no obstacle.
const env = { PULUMI_BACKEND_URL: `file://${folder}`, PROXMOX_VE_API_TOKEN: '' };
const packed = new Consumer(join(folder, 'packed'), env);

const NAMES = '{ EksDistroCluster, ProxmoxConnection, ProxmoxTemplate, SshAccess, VmPool }';
const PROGRAM = `
const proxmox = new ProxmoxConnection('proxmox', { endpoint: 'https://pve.invalid', hosts: ['a'], datastore: 'local' });
const template = new ProxmoxTemplate('template', { proxmox });
const network = { subnet: '10.0.0.0/24', gateway: '10.0.0.1' };
const first = { firstAddress: '10.0.0.11', firstVmId: 411 };
const { nodes } = new VmPool('cp', { template, network, ssh: new SshAccess('ssh'), role: 'control-plane', count: 3, ...first });
new EksDistroCluster('own', { nodes, release: '1-36-7', vip: '10.0.0.10', cni: 'none' });
`;
const PROGRAMS = {
  'own.cjs': `const ${NAMES} = require('proxmox-eksd');${PROGRAM}`,
  'own.mjs': `import ${NAMES} from 'proxmox-eksd';${PROGRAM}`,
};

async function expectOwnPreview(consumer: Consumer, main: string, more = {}) {
  const project = `name: own\nmain: ${main}\nruntime: { name: nodejs, options: { typescript: false } }\n`;
  consumer.write(main, PROGRAMS[main]);
  consumer.write('Pulumi.yaml', project);
  await consumer.run(['pulumi', 'stack', 'init', 'own']);
  const { stdout, failed, all } = await consumer.run(['pulumi', 'preview', '--json', '--stack', 'own'], more);
  expect(failed && all).toBe(false);
  expect(stepsOf(stdout)).toEqual(expect.arrayContaining(['create VmLegacy cp-03', 'create Node own-cp-03']));
}

async function expectInitAndPlan(consumer: Consumer, stack: string, more = {}) {
  expect(await consumer.cli(`init --stack ${stack}`, more)).toMatchObject({ exitCode: 0 });
  const { exitCode, all } = await consumer.cli(`plan --stack ${stack}`, more);
  expect({ exitCode, all }).toEqual({ exitCode: 2, all: expect.stringContaining(`eksd-${stack}-worker-03`) });
}

test('from the tarball, init and plan work, with one copy of each SDK and nothing of the lab', async () => {
  await packed.install(await pack(folder));
  await expectInitAndPlan(packed, 'first');

  const { stdout } = await execa('npm', ['ls', '--all', '--parseable'], { cwd: packed.dir });
  const sdks = stdout.match(/@(pulumi|muhlba91)\/[\w-]+$/gm).filter((name) => name !== '@pulumi/query');
  expect(sdks.sort()).toEqual([
    ...['@muhlba91/pulumi-proxmoxve', '@pulumi/command', '@pulumi/kubernetes', '@pulumi/pulumi', '@pulumi/tls'],
  ]);
  const files = readdirSync(join(packed.dir, 'node_modules/proxmox-eksd'), { recursive: true }) as string[];
  expect(files.filter((file) => /^(dist\/)?(lab|test)\//.test(file))).toEqual([]);
});

test('init in a new folder depends on the tarball that the command came from', async () => {
  expect(await packed.cli('init --dir ../second')).toMatchObject({ exitCode: 0 });
  const { dependencies } = JSON.parse(readFileSync(join(folder, 'second/package.json'), 'utf8'));
  expect(dependencies).toEqual({ 'proxmox-eksd': expect.stringMatching(/^file:\.\.\/proxmox-eksd-.*\.tgz$/) });
});

slow.each(['node16', 'node10'])('its types check strictly with module resolution %s', async (resolution) => {
  const client =
    "import { StackClient } from 'proxmox-eksd/automation';\nvoid new StackClient({ stack: 'a' }).scale('b', 1);";
  const files = resolution === 'node16' ? ['typed.cts', 'typed.mts'] : ['typed.ts'];
  for (const file of files)
    packed.write(file, `${PROGRAMS['own.mjs']}${client}\n// @ts-expect-error\nnew SshAccess(1);`);
  const module = resolution === 'node16' ? 'node16' : 'commonjs';
  const options = `--noEmit --strict --skipLibCheck --target es2022 --module ${module} --moduleResolution ${resolution}`;
  const tsc = require.resolve('typescript/bin/tsc');
  expect(await packed.run([tsc, ...options.split(' '), ...files])).toMatchObject({ all: '', exitCode: 0 });
});

slow('it works on Node 20, 22 and 24, from CommonJS and from ESM', async () => {
  const paths = new Map<number, object>();
  for (const major of [20, 22, 24]) {
    const bin = await conda(join(folder, `node-${major}`), `nodejs=${major}`);
    const onPath = { PATH: [bin, (await packed.run(['printenv', 'PATH'])).stdout].join(delimiter) };
    expect((await packed.run(['node', '--version'], onPath)).stdout).toMatch(`v${major}.`);
    const script = "import { StackClient } from 'proxmox-eksd/automation'; console.log(StackClient.name)";
    expect((await packed.run(['node', '--input-type=module', '--eval', script], onPath)).all).toBe('StackClient');
    await expectInitAndPlan(packed, `node${major}`, onPath);
    paths.set(major, onPath);
  }
  for (const onPath of paths.values()) {
    for (const main of Object.keys(PROGRAMS)) await expectOwnPreview(packed, main, onPath);
  }
});

slow('from a git URL, init and plan work, and a program of your own previews', async () => {
  const cloned = new Consumer(join(folder, 'cloned'), env);
  await cloned.install(`git+file://${process.cwd()}`);
  await expectInitAndPlan(cloned, 'cloned');
  await expectOwnPreview(cloned, 'own.cjs');
});
