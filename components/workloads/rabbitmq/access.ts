import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { messageOf } from '../../../lib/retry';
import type { Brokers } from './brokers';

/** A user's login, or with `vhost` its permissions there. */
export interface Grant {
  readonly user: string;
  readonly vhost?: string;
}

interface RenderedDefinitions {
  readonly users?: readonly { readonly name: string }[];
  readonly permissions?: readonly Required<Grant>[];
}

export function grantsIn(definitionsJson: string): Grant[] {
  const { users = [], permissions = [] } = JSON.parse(definitionsJson) as RenderedDefinitions;
  return [...users.map(({ name }) => ({ user: name })), ...permissions.map(({ user, vhost }) => ({ user, vhost }))];
}

type SecretFiles = Partial<Record<'data' | 'stringData', { 'definitions.json'?: string }>>;

/**
 * What an earlier run of this stack imported and today's definitions lack. The last step has what the last good run
 * imported, and the Secret what a failed roll may have imported since.
 */
export function withdrawnGrants(saved: SavedStack, name: string, wanted: readonly Grant[]): Grant[] {
  const { data, stringData } = saved.outputsOf<SecretFiles>('Secret', name) ?? {};
  const json = stringData?.['definitions.json'] ?? Buffer.from(data?.['definitions.json'] ?? '', 'base64').toString();
  const former = [...(saved.outputsOf<{ grants?: Grant[] }>('Brokers', name)?.grants ?? []), ...grantsIn(json || '{}')];
  const keyOf = ({ user, vhost }: Grant): string => JSON.stringify([user, vhost]);
  const kept = new Set(wanted.map(keyOf));
  const withdrawn = new Map(former.filter((grant) => !kept.has(keyOf(grant))).map((grant) => [keyOf(grant), grant]));
  // A deleted user takes its permissions along.
  return [...withdrawn.values()].filter(({ user, vhost }) => vhost === undefined || kept.has(keyOf({ user })));
}

export const describeWithdrawal = ({ user, vhost }: Grant): string =>
  vhost === undefined
    ? `user ${JSON.stringify(user)} has left the definitions, and is deleted`
    : `user ${JSON.stringify(user)} loses its permissions on vhost ${JSON.stringify(vhost)}`;

/** RabbitMQ closes a deleted user's connections. */
export async function revoke(brokers: Brokers, ordinal: number, { user, vhost }: Grant): Promise<void> {
  const command = vhost === undefined ? ['delete_user'] : ['clear_permissions', `--vhost=${vhost}`];
  await brokers.run(ordinal, ['rabbitmqctl', ...command, '--', user]).catch((error: unknown) => {
    if (!/no_such_(user|vhost)|does not exist/.test(messageOf(error))) throw error;
  });
}
