import { Readable } from 'node:stream';
import { openEtcd } from '../components/clusters/eks-distro/etcd';
import { ControlPlaneClient } from '../components/clusters/shared/control-plane-client';
import { drainWhenSafe } from '../components/clusters/shared/drain-when-safe';
import { grantToken, revokeToken } from '../components/clusters/shared/steps/bootstrap-token';
import { awaitHealth, labelsAndTaintsPatch } from '../components/clusters/shared/steps/node-in-service';
import type { LoggedRequest } from '../lab/proxmox/control';
import { waitFor } from '../lib/retry';
import { execute } from '../lib/ssh/session';
import type { Proxmox } from './proxmox';
import type { NodeWork, ScriptRun, Work } from './recording';

const POLL_MS = 100;
const poll = <T>(what: string, attempt: () => Promise<T>): Promise<T> => waitFor(what, 300, attempt, POLL_MS);

async function runOn({ login }: NodeWork, script?: ScriptRun): Promise<void> {
  if (script) await execute(login, script.line, Readable.from([script.stdin]));
}

/**
 * The floor is the least time that the work can take: the same steps without Pulumi, each as early as possible. The
 * order is written here and not read from the program's graph, so a needless wait in that graph counts against the
 * program.
 */
export async function runFloor(work: Work, proxmox: Proxmox): Promise<void> {
  const kubernetes = new ControlPlaneClient(work.context);
  const callAll = async (calls: readonly LoggedRequest[]): Promise<void> => {
    for (const call of calls) await proxmox.call(call);
  };
  const storageIsFree = new Map(work.templates.map(({ host, calls }) => [host, callAll(calls)]));

  async function prepare(node: NodeWork): Promise<void> {
    const { host, calls, scripts } = node;
    const cloned = Promise.resolve(storageIsFree.get(host)).then(() => callAll(calls.slice(0, 1)));
    storageIsFree.set(host, cloned);
    await cloned;
    await callAll(calls.slice(1));
    await poll(`${node.name} to boot`, () => runOn(node, scripts.contact));
    // A node runs one script at a time.
    for (const script of [scripts.guest, scripts.inspect, scripts.prepare, scripts.init]) await runOn(node, script);
  }

  async function join(node: NodeWork): Promise<void> {
    await poll('the API', () => grantToken(kubernetes, node.name, node.token));
    await runOn(node, node.scripts.join);
  }

  async function putInService({ name, marks, token }: NodeWork): Promise<void> {
    await poll(`${name} to take its labels`, async () => {
      const live = await kubernetes.node(name);
      if (!live) throw new Error('it has not registered');
      await kubernetes.patchNode(name, labelsAndTaintsPatch(live, marks));
      await revokeToken(kubernetes, token);
    });
  }

  const prepared = new Map(work.nodes.map((node) => [node, prepare(node)]));
  const founded = [...prepared].find(([node]) => node.scripts.init)?.[1];
  let etcdIsFree: Promise<void> | undefined;
  await Promise.all(
    [...prepared].map(async ([node, isPrepared]) => {
      const joined = Promise.all([isPrepared, founded, node.isControlPlane && etcdIsFree]).then(() => join(node));
      if (node.isControlPlane) etcdIsFree = joined;
      await joined;
      await Promise.all([putInService(node), runOn(node, node.scripts.timers)]);
    }),
  );
  await poll('the nodes to be Ready', async () => {
    const fault = (await kubernetes.nodes()).map((node) => kubernetes.whyDown(node)).find(Boolean);
    if (fault) throw new Error(fault);
  });
}

/** The floor of an upgrade: all nodes stage the release at once, and then each has its turn. */
export async function runUpgradeFloor({ nodes, context }: Work): Promise<void> {
  const prepared = nodes.map((node) => runOn(node, node.scripts.prepare));
  for (const [place, work] of nodes.entries()) {
    const node = { name: work.name, address: work.login.host, controlPlane: work.isControlPlane };
    const kubernetes = new ControlPlaneClient(context, node.address);
    await prepared[place];
    await drainWhenSafe(context, openEtcd, node, false);
    await runOn(work, work.scripts.configure);
    await awaitHealth(kubernetes, openEtcd(context), { context, node });
    await poll(`${node.name} to be uncordoned`, () => kubernetes.uncordon(node.name));
  }
}

/**
 * Waits until the cluster is fully running, so that each tool is timed for a whole cluster, and makes its next edit on
 * an equally idle one.
 */
export async function awaitRunningCluster({ context }: Work, nodeCount: number): Promise<void> {
  const kubernetes = new ControlPlaneClient(context);
  await waitFor(`${nodeCount} Ready nodes and their pods`, 180, async () => {
    const ready = (await kubernetes.nodes()).filter((node) => !kubernetes.whyDown(node));
    if (ready.length !== nodeCount) throw new Error(`${ready.length} are Ready`);
    const starting = '/api/v1/pods?fieldSelector=status.phase!=Running';
    const { items } = await kubernetes.call<{ items: unknown[] }>('GET', starting);
    if (items.length > 0) throw new Error(`${items.length} pods are not running`);
  });
}
