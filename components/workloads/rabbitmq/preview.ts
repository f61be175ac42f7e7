// Tells the plan what an edit does to the definitions. The plan can't see that, since they are in a Secret.
import * as pulumi from '@pulumi/pulumi';
import type { DefinitionsChange, RabbitMqPreview } from '../../../lib/contracts/preview';
import type { InputsOf } from '../../../lib/pulumi/step';
import { type Change, identityOf, type Section } from './definitions/changes';
import { isOwnParameter } from './definitions/delivery-limit';
import type { Edit } from './edit';
import type { History } from './history';
import { mayDeleteData } from './live-definitions';
import type { RabbitMqSettings } from './settings';

const NAMED: Partial<Record<Section, string>> = {
  users: 'user',
  vhosts: 'vhost',
  queues: 'queue',
  exchanges: 'exchange',
  policies: 'policy',
};
// These have no name, or one that may be a URI with a password.
const COUNTED: Partial<Record<Section, string>> = {
  bindings: 'binding',
  permissions: 'permission',
  topic_permissions: 'permission',
  parameters: 'parameter',
  global_parameters: 'parameter',
};

/** The default vhost is left out. */
function nameOf(change: Change): string {
  const { vhost = '/', name } = identityOf(change);
  return `${vhost === '/' ? '' : `${vhost}/`}${name}`;
}

function describe(
  changes: readonly Change[],
  { username, apps }: RabbitMqSettings,
  history: History,
): DefinitionsChange[] {
  const appNames = new Set(Object.keys({ ...apps, ...history.ledger?.apps }));
  const users = new Set(changes.filter((one) => one.section === 'users' && one.action !== 'change').map(nameOf));
  return changes.flatMap((change): DefinitionsChange[] => {
    const { section, action } = change;
    const { user, name = '', component } = identityOf(change);
    // What only follows from a vhost or a user that comes or goes is left out.
    if (user === username || users.has(user ?? '') || isOwnParameter({ name, component })) return [];
    const noun = section === 'users' && appNames.has(name) ? "app's user" : NAMED[section];
    return [noun ? { action, noun, name: nameOf(change) } : { action, noun: COUNTED[section] as string }];
  });
}

export function previewOf(
  edit: Edit,
  settings: RabbitMqSettings,
  history: Promise<History>,
): InputsOf<RabbitMqPreview> {
  const unasked = (change: Change): string =>
    `any messages in the ${NAMED[change.section]} ${nameOf(change)}; the brokers couldn't be asked`;
  return {
    changes: pulumi.unsecret(edit.changes.apply(async (changes) => describe(changes, settings, await history))),
    losses: pulumi.unsecret(
      edit.changes.apply(
        async (changes) =>
          (await edit.losses)?.map(({ what }) => what) ??
          changes.filter(mayDeleteData).map((change) => `RabbitMQ: ${unasked(change)}`),
      ),
    ),
  };
}
