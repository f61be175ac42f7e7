import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { exitCodeOf, makePlan, type Plan, renderMarkdown, renderText } from '../../../automation/plan';
import * as lab from '../../../lab';
import type { Cluster } from './cluster';
import { note, proxmox, type Stack, vms } from './stack';

export const verdicts = ({ quorum }: Plan) => quorum.map(({ service, verdict }) => `${service} ${verdict}`);

/** Compares a stack's plans with what `up` then does. `vmNames` has the nodes' names by VMID. */
export function planChecker(stack: Stack, cluster: Cluster, vmNames: Record<number, string>) {
  async function plan(...args: string[]): Promise<Plan & { exitCode: number }> {
    const log = `${lab.paths.stateDir}/${stack.name}.events`;
    const env = { PULUMI_DEBUG_COMMANDS: 'true' };
    const { failed, all } = await stack.start(['preview', '--event-log', log, ...args], { env });
    const lines = readFileSync(log, 'utf8').trim().split('\n');
    const events = lines.map((line) => JSON.parse(line));
    const made = makePlan({ stack: stack.name, events, failure: failed ? all : undefined });
    note(renderText(made).replaceAll('\n', '\n    '));
    expect(renderMarkdown(made)).not.toMatch(/PRIVATE KEY|client-key-data|@pve!/);
    // The engine warns that the stand-in plugins have no version, and that the real ones are on PATH.
    const warnings = made.warnings.filter((text) => !/^(resource plugin |using pulumi-resource-)/.test(text));
    return { ...made, warnings, exitCode: exitCodeOf(made) };
  }

  async function hostSizes() {
    const sizes = {};
    for (const { node, config } of [...(await vms()).values()].filter(({ vmid }) => vmid in vmNames)) {
      const size = (sizes[node] ??= { cores: 0, memoryGiB: 0, diskGiB: 0 });
      size.cores += Number(config.cores);
      size.memoryGiB += Number(config.memory) / 1024;
      for (const [key, line] of Object.entries(config)) {
        if (/^scsi\d/.test(key)) size.diskGiB += Number(/size=(\d+)G/.exec(`${line}`)[1]);
      }
    }
    return sizes;
  }

  /** The nodes that Kubernetes shows cordoned during `work`, in order, and how many were so at once. */
  async function cordonsDuring(work: Promise<unknown>) {
    let isDone = false;
    const finished = work.finally(() => (isDone = true));
    finished.catch(() => undefined);
    const columns = 'custom-columns=T:.type,N:.object.metadata.name,U:.object.spec.unschedulable';
    const cordoned = new Set<string>();
    let mostOut = 0;
    while (!isDone) {
      // Short watches, since the API goes away with a lone control plane.
      const lines = await cluster
        .kubectl(`get nodes --watch --output-watch-events --no-headers --request-timeout 10s --output ${columns}`)
        .catch((error) => sleep(500, error.stdout));
      const out = new Set<string>();
      for (const [type, name, unschedulable] of lines.split('\n').map((line) => line.split(/\s+/))) {
        if (unschedulable === 'true') cordoned.add(name);
        if (unschedulable === 'true' && type !== 'DELETED') out.add(name);
        else out.delete(name);
        mostOut = Math.max(mostOut, out.size);
      }
    }
    await finished;
    return { cordoned: [...cordoned], mostOut };
  }

  /** Tells what Proxmox and Kubernetes saw of a run. */
  async function observe(run: () => Promise<unknown>) {
    const [sizesBefore, nodesBefore, { length: logged }] = [
      await hostSizes(),
      await cluster.nodes(),
      await proxmox.requests(),
    ];
    const cordons = await cordonsDuring(run());
    const [sizesAfter, nodesAfter, requests] = [await hostSizes(), await cluster.nodes(), await proxmox.requests()];

    const asked = (method: string, pattern: RegExp) =>
      requests.slice(logged).flatMap((request) => {
        const match = request.method === method && request.status === 200 && pattern.exec(request.path);
        return (match && vmNames[`${request.params.newid ?? match[1]}`]) || [];
      });
    const only = (nodes, others) =>
      Object.keys(nodes).filter((name) => nodes[name].metadata.uid !== others[name]?.metadata.uid);
    const version = (node) => node?.status.nodeInfo.kubeletVersion;
    const none = { cores: 0, memoryGiB: 0, diskGiB: 0 };
    return {
      ...cordons,
      cloned: asked('POST', /qemu\/(\d+)\/clone$/),
      joined: only(nodesAfter, nodesBefore),
      restarted: asked('POST', /qemu\/(\d+)\/status\/shutdown$/),
      upgraded: Object.keys(nodesBefore).filter(
        (name) => nodesAfter[name] && version(nodesBefore[name]) !== version(nodesAfter[name]),
      ),
      deleted: asked('DELETE', /qemu\/(\d+)\/?$/),
      left: only(nodesBefore, nodesAfter),
      hosts: Object.keys({ ...sizesBefore, ...sizesAfter })
        .sort()
        .map((host) => ({ host, before: sizesBefore[host] ?? none, after: sizesAfter[host] ?? none }))
        .filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after)),
    };
  }

  /** The same, as the plan foretells it. */
  function foretold({ stages, hosts, quorum }: Plan) {
    const nodes = stages.flatMap((stage) => stage.nodes);
    const names = (pick) => nodes.filter(pick).map(({ name }) => name);
    const made = names(({ action }) => ['add', 'rebuild'].includes(action));
    const ended = names(({ action }) => ['remove', 'rebuild'].includes(action));
    const reset = /; (.*) will be reset and join/.exec(quorum[0]?.reason)?.[1].split(/, | and /) ?? [];
    return {
      cordoned: names(({ drained }) => drained),
      mostOut: Math.max(0, ...stages.filter((stage) => stage.nodes[0].drained).map(({ atOnce }) => atOnce)),
      cloned: made,
      joined: [...made, ...reset],
      restarted: names(({ restarted }) => restarted),
      upgraded: names(({ action }) => action === 'upgrade'),
      deleted: ended,
      left: [...ended, ...reset],
      hosts,
    };
  }

  const observeUp = (...args: string[]) => observe(() => stack.must('up', '--yes', '--skip-preview', ...args));

  async function planThenUp(change: (config: any) => unknown, up?: () => Promise<unknown>) {
    stack.edit(change);
    const planned = await plan();
    const seen = await (up ? observe(up) : observeUp());
    expect(seen).toEqual(foretold(planned));
    return { planned, seen };
  }

  return { plan, foretold, observeUp, planThenUp };
}
