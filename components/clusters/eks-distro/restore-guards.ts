import * as pulumi from '@pulumi/pulumi';
import { Readable } from 'node:stream';
import { type Lifecycle } from '../../../lib/pulumi/lifecycle';
import { savedStack } from '../../../lib/pulumi/outputs';
import { isUnknown, valueIfKnown } from '../../../lib/pulumi/unofficial/sdk';
import { messageOf } from '../../../lib/retry';
import type { SshLogin } from '../../../lib/ssh/connection';
import { execute } from '../../../lib/ssh/session';
import type { ClusterContext } from '../shared/context';
import { ControlPlaneClient } from '../shared/control-plane-client';
import type { InvariantsInputs } from '../shared/steps/invariants';
import type { Settings } from './args';

interface RestoreInputs {
  /** The control planes' logins, by name. A preview doesn't know the login of a machine that doesn't exist yet. */
  readonly logins: Readonly<Record<string, SshLogin>>;
  /** The value of `cluster.restore`. It is saved so that an error can tell the user what to set it back to. */
  readonly source: object;
}

async function unreachable({ logins }: RestoreInputs): Promise<string[]> {
  const known = Object.entries(logins).filter(([, login]) => !isUnknown(login));
  const errors = known.map(([name, login]) =>
    execute(login, 'sudo -n true', Readable.from([])).then(
      () => [],
      (error: unknown) =>
        `restore needs every control plane, and ${name} doesn't answer (${messageOf(error)}). Nothing was stopped. ` +
        'Bring it back; or delete its VM or its lost host in Proxmox, and run `pulumi up --refresh`',
    ),
  );
  return (await Promise.all(errors)).flat();
}

/** Checks that every control plane answers, just before a restore stops them all. */
export const restoreStart: Lifecycle<RestoreInputs> = {
  kind: 'RestoreStart',
  notStored: ['logins'],
  check: (news, olds) => (olds || isUnknown(news.logins) ? [] : unreachable(news)),
  async create(news) {
    const errors = await unreachable(news);
    if (errors.length > 0) throw new Error(errors.join('\n'));
    return {};
  },
};

/**
 * Refuses the removal of `cluster.restore` while that restore is unfinished. Without the setting, no step would start
 * the stopped control planes again, and `up` would succeed on a dead cluster.
 */
export async function refuseDroppedRestore(
  name: string,
  { restore, nodes }: Settings,
  context: pulumi.Output<ClusterContext>,
): Promise<void> {
  if (restore) return;
  const saved = await savedStack();
  // If the saved invariants name no restore, an earlier run has already allowed its removal. The restore's steps may
  // still be in the state, because that run may have been killed before it deleted them.
  if (!saved.outputsOf<InvariantsInputs>('Charter', name)?.restore) return;
  const starts = saved.byName<object, RestoreInputs>(restoreStart.kind);
  const halts = [...saved.byName('Command').keys()].filter((step) => step.includes('-halt-'));
  const last = [...halts, ...starts.keys()].findLast((step) => step.startsWith(`${name}-restore-`));
  if (!last) return;

  const id = last.slice(`${name}-restore-`.length).split('-')[0];
  const inService = nodes.flatMap((node) => {
    const step = saved.outputsOf<{ restore?: string }>('Node', `${name}-${node.id}`);
    return step ? { ...node, isRestored: step.restore === id } : [];
  });
  if (inService.every(({ isRestored }) => isRestored) || (await isClusterUp(context, inService))) return;
  const source = starts.get(last)?.outputs.source;
  throw new pulumi.RunError(
    'cluster.restore was removed, but that restore has stopped control planes and is not finished. Set it back' +
      `${source ? ` to ${JSON.stringify(source)}` : ''} and run \`up\` again. To return to the data from before it ` +
      `instead, set it to {"node":"before-restore-${id}.db"}, which exists if etcd was still running when the restore began`,
  );
}

/**
 * Asks whether every API server is ready and every node is registered. The state alone can't tell an unfinished restore
 * from one that never began.
 */
async function isClusterUp(
  context: pulumi.Output<ClusterContext>,
  nodes: readonly { name: string; address: string; role: string }[],
): Promise<boolean> {
  const known = await valueIfKnown(context);
  if (!known) return false;
  const kubernetes = new ControlPlaneClient(known);
  const controlPlanes = nodes.filter(({ role }) => role === 'control-plane');
  try {
    await Promise.all(controlPlanes.map(({ address }) => kubernetes.callAt(address, 'GET', '/readyz')));
    const registered = new Set((await kubernetes.nodes()).map(({ metadata }) => metadata.name));
    return nodes.every((node) => registered.has(node.name));
  } catch {
    return false;
  }
}
