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

const MAX_LOGGED = 20;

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
    const noun = section === 'users' && appNames.has(name) ? 'the login of app' : NAMED[section];
    return [noun ? { action, noun, name: nameOf(change) } : { action, noun: COUNTED[section] as string }];
  });
}

/** Says what goes to those who run Pulumi itself, whose preview shows only that a Secret changes. */
export function logRemovals({ changes }: Edit, resource: pulumi.Resource): void {
  changes.apply((all) => {
    const removed = all.filter(({ action, section }) => action === 'remove' && NAMED[section]);
    const names = removed.slice(0, MAX_LOGGED).map((change) => `${NAMED[change.section]} ${nameOf(change)}`);
    const more = removed.length > MAX_LOGGED ? ` and ${removed.length - MAX_LOGGED} more` : '';
    if (names.length > 0)
      void pulumi.log.info(`this edit of the definitions deletes ${names.join(', ')}${more}`, resource);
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
