import { once } from 'node:events';
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import execa from 'execa';
import * as lab from '../../lab';
import { typeScript } from '../../lab/processes';
import { withLabStacks } from '../../lab/runtime/commands';
import { labEnvironment } from '../../lab/runtime/enter';
import { preparePulumi } from '../../lab/toolchain/command';
import { findCli } from '../../lab/toolchain/tools';
import { Cluster } from './support/cluster';
import { note, slow, Stack, vms } from './support/stack';

const stack = new Stack('auto', 'dev');
const workloads = new Stack('auto-apps', 'site-rabbitmq');
const cluster = new Cluster(stack.name, '192.168.30.160');
const file = lab.paths.stackFile(stack.name);
const text = () => readFileSync(file, 'utf8');
const locks = () =>
  [lab.paths.stacks, join(lab.paths.backend, '.pulumi/locks')]
    .flatMap((dir) => readdirSync(dir, { recursive: true }) as string[])
    .filter((path) => /^Pulumi\.auto\.yaml\.lock$|\/auto\/.*json$/.test(path));

// Where `proxmox-eksd/automation` is the checkout's source.
const consumer = mkdtempSync(join(tmpdir(), 'consumer-'));

let toolchain: NodeJS.ProcessEnv;

/** With Pulumi's own CLI on the PATH, as a user has it. */
function runFile(path: string, args: string[] = [], options: execa.Options = {}) {
  const { PATH, ...rest } = labEnvironment();
  const env = { ...toolchain, ...rest, PATH: `${dirname(findCli().command[0])}:${PATH}`, ...options.env };
  return lab.exec(withLabStacks([...typeScript(path), ...args]), { ...options, env });
}

const start = (...args: string[]) =>
  runFile('automation/cli/main.ts', [...args, '-s', 'organization/proxmox-eksd/auto'], { reject: false, all: true });

async function cli(...args: string[]) {
  const started = Date.now();
  const { stdout, stderr, exitCode, all } = await start(...args, '--json');
  stack.transcript += `$ proxmox-eksd ${args.join(' ')}\n${all}\n`;
  writeFileSync(`${lab.paths.stateDir}/${stack.name}.transcript`, stack.transcript);
  note(`${args[0]} took ${Math.round((Date.now() - started) / 1000)} s`);
  return { exitCode, stderr, ...JSON.parse(stdout) };
}

async function must(...args: string[]) {
  const result = await cli(...args);
  expect(result.error).toBeUndefined();
  return result;
}

const program = (name: string, env = {}) => runFile(join(consumer, name), [], { env });

async function withClient(body: string) {
  const head = "const { StackClient, upAll, destroyAll } = require('proxmox-eksd/automation');";
  const code = `${head} (async () => { ${body} })().then((value) => console.log(JSON.stringify(value)));`;
  writeFileSync(join(consumer, 'program.js'), code);
  return JSON.parse((await program('program.js')).stdout);
}

function printed(child: execa.ExecaChildProcess, stream: 'stdout' | 'stderr', pattern: RegExp) {
  return new Promise<string>((found, failed) => {
    createInterface({ input: child[stream] }).on('line', (line) => pattern.test(line) && found(line));
    void once(child, 'close').then(() => failed(new Error(`it ended before it printed ${pattern}`)));
  });
}

// Workloads first, to show that the client finds the order.
const BOTH = "const both = ['auto-apps', 'auto'].map((stack) => new StackClient({ stack }));";

beforeAll(async () => {
  toolchain = (await preparePulumi(true)).env;
  const installed = join(consumer, 'node_modules/proxmox-eksd');
  mkdirSync(installed, { recursive: true });
  writeFileSync(
    join(installed, 'automation.js'),
    `module.exports = require(${JSON.stringify(resolve('automation'))});`,
  );
  copyFileSync('examples/add-worker-service.js', join(consumer, 'service.js'));
});
afterAll(() => rmSync(consumer, { recursive: true }));

describe('a cluster that is run through the client', () => {
  slow('comes up before its workload stack', async () => {
    await workloads.reset();
    await stack.reset();
    workloads.edit((config) => (config.clusterStack = 'organization/proxmox-eksd/auto'));
    stack.edit((config) => {
      Object.assign(config.cluster, { name: 'auto', vip: cluster.vip });
      Object.assign(config.pools.cp, { firstAddress: '192.168.30.161', firstVmId: 660 });
      Object.assign(config.pools.worker, { count: 0, firstAddress: '192.168.30.165', firstVmId: 665 });
      config.template.vmId = 9060;
    });
    writeFileSync(file, `\uFEFF# Saved on Windows\n${text()}`.replaceAll('\n', '\r\n'));
    expect((await cli('scale', 'worker', '1', '--yes')).error.code).toBe('not-deployed');

    const before = text();
    const results = await withClient(`${BOTH} return upAll(both);`);
    expect(results.map((result) => result.stack)).toEqual(['auto', 'auto-apps']);
    expect(text()).toBe(before);
    writeFileSync(lab.paths.kubeconfigOf(stack.name), (await start('kubeconfig')).stdout, { mode: 0o600 });
    await cluster.expectNodes('auto', ['cp-01']);
  });

  slow('prints its outputs, with secrets only on request', async () => {
    expect(await must('outputs')).toMatchObject({ kubeconfig: '[secret]', nodes: [{ vmId: 660 }] });
    expect(JSON.stringify(await must('inventory'))).toContain('192.168.30.161');
    const secrets = await withClient("return new StackClient({ stack: 'auto' }).secrets();");
    expect(JSON.parse(secrets.registryPasswords)['docker.io']).toBe(lab.readSecrets().registryPassword);
  });

  slow('gets a worker from the example service, which refuses a second request meanwhile', async () => {
    const before = text();
    const service = program('service.js', { STACK: stack.name, TOKEN: 'open sesame', PORT: '0' });
    const url = (await printed(service, 'stdout', /^listening/)).split(' ').at(-1);
    const post = async (body: object, token = 'open sesame') => {
      const args = ['-sS', '-w', '\n%{http_code}', '-H', `Authorization: Bearer ${token}`, '-d', JSON.stringify(body)];
      const [answer, status] = (await lab.exec(['curl', ...args, `${url}/workers`])).stdout.split('\n');
      return { status: Number(status), ...JSON.parse(answer) };
    };
    try {
      expect(await post({}, 'wrong')).toMatchObject({ status: 401 });
      expect(await post({ vmId: 660 })).toMatchObject({ status: 422, error: expect.stringContaining('VMID 660') });
      expect(text()).toBe(before);

      const adding = post({ name: 'auto-build', address: '192.168.30.169', vmId: 669 });
      await Promise.race([adding, printed(service, 'stdout', /Previewing/)]);
      expect(await post({})).toMatchObject({ status: 409, code: 'locked' });
      const { status, edits, nodes } = await adding;
      expect({ status, nodes: nodes?.map(({ vmId }) => vmId) }).toEqual({ status: 201, nodes: [660, 669] });
      expect(edits.map(({ path }) => path)).toEqual(['pools.worker.count', 'pools.worker.members.1']);
    } finally {
      service.kill();
      await service;
    }
    expect(text().replace(/ +members: .*\r\n/, '')).toBe(before.replace('count: 0', 'count: 1'));
    await cluster.expectNodes('auto', ['cp-01', 'build']);
    expect(await cli('plan')).toMatchObject({ exitCode: 0, outcome: 'unchanged' });
  });

  slow('keeps its file when a verb is not confirmed, or is refused', async () => {
    const before = text();
    expect((await cli('scale', 'worker', '0')).error).toMatchObject({ code: 'aborted', edits: [] });
    const { error } = await cli('upgrade', '1-33-9', '--yes');
    expect(error).toMatchObject({ code: 'step-failed', message: expect.stringContaining('downgrade'), edits: [] });
    expect(text()).toBe(before);
  });

  slow('tells a second writer that the backend is locked', async () => {
    const before = text();
    const result = await withClient(`
      const { spawn } = require('node:child_process');
      const { once } = require('node:events');
      let first;
      const approve = async () => {
        first = spawn('pulumi', ['up', '--yes', '--skip-preview', '--refresh', '-s', 'auto']);
        await new Promise((locked) => first.stdout.on('data', (data) => /pulumi:pulumi:Stack/.test(data) && locked()));
        return true;
      };
      const error = await new StackClient({ stack: 'auto' }).scale('worker', 0, { approve }).catch((error) => error);
      return { name: error.name, edits: error.edits, first: (await once(first, 'exit'))[0] };`);
    expect(result).toEqual({ name: 'StackLockedError', edits: [], first: 0 });
    expect(text()).toBe(before);
  });

  slow('keeps the edit of a verb that was stopped half way, holds no lock, and carries on', async () => {
    const { uid } = (await cluster.nodes())['auto-build'].metadata;
    const run = start('replace-node', 'auto-build', '--yes', '--json');
    await printed(run, 'stderr', /^[\d:]+ worker-01: /);
    run.kill('SIGINT');
    const { error } = JSON.parse((await run).stdout);
    expect(error).toMatchObject({ code: 'aborted', edits: [{ path: 'pools.worker.members.1.rebuild', after: 1 }] });
    expect(text()).toContain('rebuild: 1');
    expect(locks()).toEqual([]);

    await must('up', '--yes');
    await cluster.expectNodes('auto', ['cp-01', 'build']);
    expect((await cluster.nodes())['auto-build'].metadata.uid).not.toBe(uid);
  });

  slow('scales down, and is upgraded', async () => {
    await must('scale', 'worker', '0', '--yes');
    expect([text().includes('members'), (await vms()).has(669)]).toEqual([false, false]);
    const { edits } = await must('upgrade', '1-34-10', '--yes');
    expect(edits).toMatchObject([{ path: 'cluster.release', before: lab.DEFAULT_RELEASE, after: '1-34-10' }]);
    expect(JSON.stringify(await cluster.get('pod -n kube-system kube-apiserver-auto-cp-01'))).toContain('eks-1-34-10');
  });

  slow('goes back to a backup, and its file ends as it began', async () => {
    const before = text();
    await cluster.kubectl('create secret generic earlier');
    const { snapshot } = await must('backup');
    await cluster.kubectl('create secret generic later');

    const { error } = await cli('restore', '--node', 'missing.db', '--yes');
    expect(error).toMatchObject({ code: 'step-failed', message: expect.stringContaining(snapshot), edits: [] });
    expect(text()).toBe(before);

    expect((await must('restore', '--node', snapshot, '--yes')).edits).toEqual([]);
    expect(await cluster.read('get secrets --output name')).toBe('secret/earlier');
    expect(text()).toBe(before);
  });

  slow('is refreshed, and destroyed after its workload stack', async () => {
    await must('refresh', '--yes');
    expect((await cli('destroy')).error).toMatchObject({ code: 'aborted', plan: { outcome: 'destructive' } });
    const results = await withClient(`${BOTH} return destroyAll(both);`);
    expect(results.map((result) => result.stack)).toEqual(['auto-apps', 'auto']);
    expect([...(await vms()).keys()].filter((vmId) => [660, 669, 9060].includes(vmId))).toEqual([]);
    expect(stack.transcript).not.toMatch(new RegExp(`PRIVATE KEY|${lab.readSecrets().registryPassword}`));
  });
});
