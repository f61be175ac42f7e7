import type { ClusterContext } from '../components/clusters/shared/context';
import { INSPECT } from '../components/clusters/shared/steps/member';
import type { NodeMetadata } from '../components/clusters/shared/steps/node-in-service';
import { savedNodes } from '../components/machines/vm-pool/saved-nodes';
import type { LoggedRequest } from '../lab/proxmox/control';
import type { SavedStack } from '../lib/pulumi/saved-stack';
import type { SshLogin } from '../lib/ssh/connection';
import { commandLine, scriptText } from '../lib/ssh/script';

export interface ScriptRun {
  readonly line: string;
  readonly stdin: string;
}

export interface VmWork {
  readonly host: string;
  /** The node's API calls in order. The first one clones its VM. */
  readonly calls: readonly LoggedRequest[];
}

export interface NodeWork extends VmWork {
  readonly name: string;
  readonly isControlPlane: boolean;
  /** The login has no host key, because every clone gets a new one. */
  readonly login: SshLogin;
  /** Only the first control plane has `init`, and only control planes have `timers`. An upgrade runs `configure`. */
  readonly scripts: Readonly<Record<'contact' | 'guest' | 'inspect' | 'prepare' | 'join' | 'configure', ScriptRun>> &
    Readonly<Partial<Record<'init' | 'timers', ScriptRun>>>;
  readonly token: string;
  readonly marks: NodeMetadata;
}

/** A recording of what one `up` did to Proxmox and the nodes, which other tools replay with the same keys. */
export interface Work {
  readonly templates: readonly VmWork[];
  /** The control planes come first. */
  readonly nodes: readonly NodeWork[];
  readonly context: ClusterContext;
}

export function vmIdOf({ path, params }: LoggedRequest): number {
  const id = params.newid ?? params.vmid ?? /(?:\/qemu\/|eksd-)(\d+)/.exec(`${path} ${params.filename}`)?.[1];
  if (!id) throw new Error(`${path} is about no VM, so the benchmarks don't know when to call it`);
  return Number(id);
}

function inputsOf<Inputs>(saved: SavedStack, kind: string, name: string): Inputs {
  const resource = saved.byName<Inputs>(kind).get(name);
  if (!resource) throw new Error(`The stack has no ${kind} "${name}"`);
  return resource.inputs;
}

/** Records a run. The API calls come from the lab's request log, and the new nodes' scripts from the stack's state. */
export function record(writes: readonly LoggedRequest[], saved: SavedStack): Work {
  const vmWork = (vmId: number): VmWork => {
    const calls = writes.filter((call) => vmIdOf(call) === vmId);
    return { host: calls[0]?.path.split('/')[2] ?? '', calls };
  };
  const scriptOf = (name: string): ScriptRun => {
    const { create, stdin } = inputsOf<{ create: string; stdin: string }>(saved, 'Command', name);
    return { line: create, stdin };
  };

  const touched = new Set(writes.map(vmIdOf));
  const made = savedNodes(saved).filter(({ vmId }) => touched.has(vmId));
  const nodes = made.map(({ name, role, pool, vmId, login }, i): NodeWork => {
    const id = `${pool}-${name.split('-').at(-1)}`;
    const isControlPlane = role === 'control-plane';
    const { token, ...marks } = inputsOf<NodeMetadata & { token: string }>(saved, 'Node', `cluster-${id}`);
    const scripts = {
      contact: scriptOf(`${id}-contact`),
      guest: scriptOf(`${id}-guest`),
      inspect: { line: commandLine(INSPECT, name), stdin: scriptText(INSPECT, {}) },
      prepare: scriptOf(`cluster-${id}-prepare`),
      join: scriptOf(`cluster-${id}-join`),
      configure: scriptOf(`cluster-${id}-configure`),
      ...(isControlPlane && { timers: scriptOf(`cluster-${id}-timers`) }),
      ...(isControlPlane && i === 0 && { init: scriptOf('cluster-init') }),
    };
    const unpinned = { ...(login as SshLogin), hostKey: undefined };
    return { ...vmWork(vmId), name, isControlPlane, login: unpinned, scripts, token, marks };
  });

  const templates = [...touched].filter((id) => !made.some(({ vmId }) => vmId === id)).map(vmWork);
  return { templates, nodes, context: inputsOf<{ context: ClusterContext }>(saved, 'Ready', 'cluster').context };
}
