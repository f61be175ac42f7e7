import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { messageOf } from '../../../lib/retry';
import type { Brokers } from './brokers';

/** A user's login or, if `vhost` is set, the user's permissions on that virtual host. */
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

/** The rendered definitions in the saved Secret. The text is empty if there is no such Secret. */
export function savedDefinitions(saved: SavedStack, name: string): string {
  const { data, stringData } = saved.outputsOf<SecretFiles>('Secret', name) ?? {};
  return stringData?.['definitions.json'] ?? Buffer.from(data?.['definitions.json'] ?? '', 'base64').toString();
}

/**
 * Returns the grants that an earlier run imported and the current definitions lack. The `Brokers` step has those of the
 * last successful run, and the Secret has those that a failed rollout may have imported since.
 */
export function withdrawnGrants(saved: SavedStack, name: string, wanted: readonly Grant[]): Grant[] {
  const json = savedDefinitions(saved, name);
  const former = [...(saved.outputsOf<{ grants?: Grant[] }>('Brokers', name)?.grants ?? []), ...grantsIn(json || '{}')];
  const keyOf = ({ user, vhost }: Grant): string => JSON.stringify([user, vhost]);
  const kept = new Set(wanted.map(keyOf));
  const withdrawn = new Map(former.filter((grant) => !kept.has(keyOf(grant))).map((grant) => [keyOf(grant), grant]));
  // Deleting a user also deletes the user's permissions.
  return [...withdrawn.values()].filter(({ user, vhost }) => vhost === undefined || kept.has(keyOf({ user })));
}

export const describeWithdrawal = ({ user, vhost }: Grant): string =>
  vhost === undefined
    ? `user ${JSON.stringify(user)} was removed from the definitions, so it is deleted`
    : `user ${JSON.stringify(user)} loses its permissions on vhost ${JSON.stringify(vhost)}`;

/** RabbitMQ closes a deleted user's connections. */
export async function revoke(brokers: Brokers, ordinal: number, { user, vhost }: Grant): Promise<void> {
  const command = vhost === undefined ? ['delete_user'] : ['clear_permissions', `--vhost=${vhost}`];
  await brokers.run(ordinal, ['rabbitmqctl', ...command, '--', user]).catch((error: unknown) => {
    if (!/no_such_(user|vhost)|does not exist/.test(messageOf(error))) throw error;
  });
}
