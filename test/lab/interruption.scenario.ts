import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster, etcdMembers } from './support/cluster';
import { leftovers, proxmoxRequest, slow, Stack, vms } from './support/stack';

const stack = new Stack('dev');
const cluster = new Cluster('dev', '192.168.30.50');

/** Kills Pulumi `delayMs` after it prints a line that matches. Its plugins live on, as they would anywhere. */
async function killAt(line: RegExp, delayMs: number) {
  const run = stack.start(['up', '--yes', '--skip-preview'], { detached: true });
  let output = '';
  run.all.on('data', (text) => (output += text));
  for (const deadline = Date.now() + 300_000; !line.test(output); await sleep(20)) {
    if (run.exitCode !== null || Date.now() > deadline) throw new Error(`Pulumi never printed ${line}:\n${output}`);
  }
  await sleep(delayMs);
  process.kill(-run.pid, 'SIGKILL');
  expect((await run).signal).toBe('SIGKILL');
}

/** The recipe in docs/operations.md. */
async function recover() {
  await stack.must('cancel', '--yes');
  await stack.must('refresh', '--yes', '--skip-preview', '--clear-pending-creates');
  const { failed, output } = await stack.run('up', '--yes', '--skip-preview');
  const [, vmId, host] = /VM (\d+) on (\S+) was created by this stack and is running/.exec(output) ?? [];
  if (failed && !vmId) throw new Error(output.slice(-5000));
  if (vmId) await proxmoxRequest('POST', `/nodes/${host}/qemu/${vmId}/status/stop`);
  await stack.up();
}

async function expectCluster(names: string[], vmIds: number[]) {
  await cluster.expectNodes('eksd-dev', names);
  expect([...(await vms()).keys()].sort()).toEqual([...vmIds, 9100]);
  expect(await etcdMembers(301)).toEqual(
    names.filter((name) => name.startsWith('cp')).map((name) => `eksd-dev-${name}`),
  );
}

const THREE = ['cp-01', 'cp-02', 'cp-03', 'worker-01'];

describe('after Pulumi is killed, the recipe converges and leaves no orphan', () => {
  slow('during kubeadm init', async () => {
    await stack.reset();
    await killAt(/cluster-init creating/, 5000);
    await recover();
    await expectCluster(['cp-01', 'worker-01'], [301, 311]);
  });

  slow('during a clone', async () => {
    stack.edit(({ pools }) => (pools.worker.count = 2));
    await killAt(/VmLegacy worker-02 creating/, 400);
    expect((await vms()).has(312)).toBe(true);
    await recover();
    await expectCluster(['cp-01', 'worker-01', 'worker-02'], [301, 311, 312]);
  });

  slow('during a drain', async () => {
    await cluster.deployWeb();
    stack.edit(({ pools }) => (pools.worker.count = 1));
    await killAt(/Member cluster-worker-02 deleting/, 1000);
    await recover();
    await expectCluster(['cp-01', 'worker-01'], [301, 311]);
    await cluster.budget(0);
  });

  slow("during a control plane's join", async () => {
    stack.edit(({ pools }) => (pools.cp.count = 3));
    await killAt(/cluster-cp-02-join creating/, 5000);
    await recover();
    await expectCluster(THREE, [301, 302, 303, 311]);
  });

  slow('during a restart', async () => {
    stack.edit(({ pools }) => (pools.worker.memory = '6GiB'));
    await killAt(/VmRestart cluster-worker-01 updating/, 500);
    await recover();
    await expectCluster(THREE, [301, 302, 303, 311]);
    expect((await vms()).get(311).config.memory).toBe('6144');
  });

  slow("during a control plane's rebuild", async () => {
    stack.edit(({ pools }) => (pools.cp.members = { 1: { rebuild: 1 } }));
    await killAt(/VmLegacy cp-01 creating replacement/, 400);
    await recover();
    await expectCluster(THREE, [301, 302, 303, 311]);
  });

  slow('and a destroy straight after a kill removes the half-made VM too', async () => {
    stack.edit(({ pools }) => (pools.worker.count = 2));
    await killAt(/VmLegacy worker-02 creating/, 400);
    await stack.must('cancel', '--yes');
    await stack.destroy();
    expect(await leftovers()).toEqual([]);
  });
});
