import type { Lifecycle } from '../core/lifecycle';
import { waitFor } from '../core/wait';
import type { ClusterContext } from '../rollout/context';
import { askPeers } from '../rollout/peers';
import { runScript } from '../ssh/session';
import { ALWAYS_ON } from './rules';
import { scriptFor } from './scripts';
import type { MicroK8sSettings } from './settings';

interface AddonsInputs {
  readonly context: ClusterContext;
  /** As `microk8s enable` takes them. */
  readonly addons: readonly string[];
}

export const addonWords = ({ addons }: MicroK8sSettings): string[] =>
  addons.flatMap(({ name, argument }) => (ALWAYS_ON.includes(name) ? [] : argument ? `${name}:${argument}` : name));

/** MicroK8s ignores a new argument for an add-on that is on, so that one is disabled first. */
export const clusterAddons: Lifecycle<AddonsInputs> = {
  kind: 'Addons',
  transient: ['context'],
  create: (news) => change(news, []),
  update: (olds, news) => change(news, olds.addons),
};

async function change({ context, addons }: AddonsInputs, before: readonly string[]): Promise<object> {
  const DISABLE = before.filter((word) => !addons.includes(word)).map((word) => word.replace(/:.*/, ''));
  if (DISABLE.length + addons.length === 0) return {};
  const { name, login } = await waitFor('a control plane', context.healthSeconds, () =>
    askPeers(context, undefined, (peer) => Promise.resolve(peer)),
  );
  await runScript(name, login, scriptFor(context, 'addons'), { DISABLE, ENABLE: addons });
  return {};
}
