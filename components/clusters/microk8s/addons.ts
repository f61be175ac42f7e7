import { consentOfThisRun, demandConsent, type Loss, refusalOf } from '../../../lib/data-loss/consent';
import { boundVolumes, volumeEntry } from '../../../lib/kubernetes/volumes';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';
import { runScript } from '../../../lib/ssh/session';
import type { ClusterContext } from '../shared/context';
import { ControlPlaneClient } from '../shared/control-plane-client';
import { askPeers } from './peers';
import { ALWAYS_ON } from './rules';
import { scriptFor } from './scripts';
import type { MicroK8sSettings } from './settings';

interface AddonsInputs {
  readonly context: ClusterContext;
  /** Each add-on is written as `microk8s enable` takes it: `NAME` or `NAME:ARGUMENT`. */
  readonly addons: readonly string[];
}

export const addonArguments = ({ addons }: MicroK8sSettings): string[] =>
  addons.flatMap(({ name, argument }) => (ALWAYS_ON.includes(name) ? [] : argument ? `${name}:${argument}` : name));

const nameOf = (addon: string): string => addon.replace(/:.*/, '');

/** Disabling one of these add-ons deletes its namespace, and the PVCs in it. */
const NAMESPACES: Partial<Record<string, string>> = {
  registry: 'container-registry',
  minio: 'minio-operator',
  observability: 'observability',
};

async function claimLosses(context: ClusterContext, disabled: readonly string[]): Promise<Loss[]> {
  const namespaces = disabled.flatMap((name) => NAMESPACES[name] ?? []);
  const volumes = namespaces.length > 0 ? await boundVolumes(new ControlPlaneClient(context)) : [];
  return volumes
    .filter(({ claim }) => namespaces.some((namespace) => claim.startsWith(`${namespace}/`)))
    .map(({ claim, claimUid }) => ({
      entry: volumeEntry({ claim, claimUid }),
      what: `The volume of claim ${claim} would be deleted with its add-on`,
    }));
}

export const clusterAddons: Lifecycle<AddonsInputs> = {
  kind: 'Addons',
  notStored: ['context'],
  async check({ context, addons }, olds) {
    const dropped = olds?.addons.filter((addon) => !addons.includes(addon)).map(nameOf) ?? [];
    const changed = dropped.filter((name) => addons.map(nameOf).includes(name));
    if (changed.length === 0) {
      const losses = await claimLosses(context, dropped).catch(() => []);
      return [refusalOf(losses, consentOfThisRun() ?? []) ?? []].flat();
    }
    return changed.map(
      (name) =>
        `addons: MicroK8s takes a new argument for ${name} only after disabling it, which deletes what it deployed; ` +
        'set it back, or remove the add-on in one run and add it again in the next',
    );
  },
  create: (news) => change(news, []),
  update: (olds, news) => change(news, olds.addons),
};

async function change({ context, addons }: AddonsInputs, before: readonly string[]): Promise<object> {
  const DISABLE = before.filter((addon) => !addons.includes(addon)).map(nameOf);
  if (DISABLE.length + addons.length === 0) return {};
  demandConsent(await waitFor('the Kubernetes API', context.healthSeconds, () => claimLosses(context, DISABLE)));
  const { name, login } = await waitFor('a control plane', context.healthSeconds, () =>
    askPeers(context, undefined, (peer) => Promise.resolve(peer)),
  );
  await runScript(name, login, scriptFor(context, 'addons'), { DISABLE, ENABLE: addons });
  return {};
}
