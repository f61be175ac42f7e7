import { z } from 'zod';
import { KubernetesApi } from '../../../lib/kubernetes/api';
import { HttpError } from '../../../lib/kubernetes/http-status';
import type { LiveObject } from '../../../lib/kubernetes/objects';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { durationSeconds } from '../../../lib/schema/fields';
import type { Problem } from '../../../lib/schema/problems';
import { readSettings } from '../../../lib/schema/read';
import { ACCOUNTS, isRbacOff, RBAC_IS_OFF } from './accounts';
import { kubeconfigFor } from './kubeconfig';
import { accountOf, ACCOUNTS_NAMESPACE, userName } from './settings';
import { accessAccounts, type AccessInputs, type AccountsResult } from './steps';

export interface LoginRequest {
  /** The name of an entry of `access`. */
  readonly user: string;
  /** How long the login lasts, from `10m` to `365d`. Default: `8h`. */
  readonly ttl?: string;
}

export interface Login {
  /** The text of a kubeconfig that holds the login's token. */
  readonly kubeconfig: string;
  /** The name under which the API server and its audit log know the user. */
  readonly username: string;
  /** When the login ends, in ISO 8601. The API server may grant less time than was asked for. */
  readonly expires: string;
}

// Kubernetes issues no token for less than ten minutes.
const SHORTEST_SECONDS = 600;
const LONGEST_SECONDS = 365 * 86_400;

const requestSchema = z.object({ user: userName, ttl: durationSeconds.prefault('8h') });
type Request = z.output<typeof requestSchema>;

function* ttlProblems({ ttl }: Request): Iterable<Problem> {
  if (ttl < SHORTEST_SECONDS) yield { path: 'ttl', message: 'is too short; use 10m or more' };
  if (ttl > LONGEST_SECONDS) yield { path: 'ttl', message: 'is too long; use 365d or less' };
}

interface SavedUser {
  readonly uid: string;
  readonly namespaces?: readonly string[];
  readonly kubeconfig: string;
}

/** The entries whose accounts a run has created. A step's inputs have the current kubeconfig. */
function savedUsers(saved: SavedStack): Map<string, SavedUser> {
  const users = saved
    .all<AccessInputs, AccessInputs & AccountsResult>(accessAccounts.kind)
    .flatMap(({ inputs, outputs }) =>
      outputs.grants
        .filter(({ kind }) => kind === 'user')
        .map(({ name, namespaces }) => {
          return [name, { uid: outputs.uids[name] as string, namespaces, kubeconfig: inputs.kubeconfig }] as const;
        }),
    );
  return new Map(users);
}

/** Throws a SettingsError if the request is wrong. */
export async function createLogin(saved: SavedStack, request: LoginRequest): Promise<Login> {
  const users = savedUsers(saved);
  function* unknownUser({ user }: Request): Iterable<Problem> {
    if (users.has(user)) return;
    const known = users.size > 0 ? `use one of ${[...users.keys()].join(', ')}, or ` : '';
    yield { path: 'user', message: `${user} has no access; ${known}add it to \`access\` and run \`up\`` };
  }
  const { user, ttl } = readSettings('The request', requestSchema, request, [unknownUser, ttlProblems]);
  const { uid, namespaces, kubeconfig } = users.get(user) as SavedUser;
  const { token, expirationTimestamp } = await requestToken(kubeconfig, user, uid, ttl).catch((error: unknown) => {
    if (!(error instanceof HttpError && error.status === 401)) throw error;
    throw new Error("The cluster refuses the stack's own kubeconfig, which may have been rotated; run `up` first");
  });

  // The stack's output names the endpoint that is meant for people, while its steps prefer the VIP.
  const published = saved.all<object, { kubeconfig?: string }>('pulumi:Stack')[0]?.outputs?.kubeconfig;
  const namespace = namespaces?.length === 1 ? namespaces[0] : undefined;
  return {
    kubeconfig: kubeconfigFor(published ?? kubeconfig, { name: user, credentials: { token }, namespace }),
    username: `system:serviceaccount:${ACCOUNTS_NAMESPACE}:${accountOf(user)}`,
    expires: expirationTimestamp,
  };
}

interface Token {
  readonly token: string;
  readonly expirationTimestamp: string;
}

async function requestToken(kubeconfig: string, user: string, uid: string, expirationSeconds: number): Promise<Token> {
  const api = await KubernetesApi.from(kubeconfig);
  const account = `${ACCOUNTS}/${accountOf(user)}`;
  if ((await api.find<LiveObject>(account))?.metadata.uid !== uid) {
    throw new Error(`The cluster no longer has the account of ${user}; run \`up\` first`);
  }
  if (await isRbacOff(api)) throw new Error(RBAC_IS_OFF);
  return (await api.call<{ status: Token }>('POST', `${account}/token`, { spec: { expirationSeconds } })).status;
}
