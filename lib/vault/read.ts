import type { z } from 'zod';
import { jsonIn, type Reply, send, Unreachable } from '../http';
import { dispatcherFor } from '../proxy';
import { PermanentError, messageOf, waitFor } from '../retry';
import { certificatesIn } from '../schema/certificates';
import { type Problem, refuse, under } from '../schema/problems';
import { readSettings } from '../schema/read';
import { plainHttpRule, type vaultEntry, vaultRules, vaultSchema, type VaultSettings } from './settings';

const REQUEST_SECONDS = 15;
// This is long enough for Vault to elect a new leader.
const RETRY_SECONDS = 15;

export interface VaultLogin {
  /** The Vault token. It defaults to VAULT_TOKEN. */
  readonly token?: string;
  /** The secret ID for an AppRole login. It defaults to VAULT_SECRET_ID. */
  readonly secretId?: string;
}

/** Vault's address or login is not set. */
export class VaultNotConfigured extends Error {}

type Call = (method: string, path: string, token?: string, body?: object) => Promise<Reply>;

export function readVaultSettings(input: unknown): VaultSettings {
  return readSettings('Vault', vaultSchema, input, vaultRules);
}

/** Reads each of `secrets`, and throws one error that lists all that are missing. */
export async function readVault(
  settings: VaultSettings,
  login: VaultLogin,
  env: NodeJS.ProcessEnv = process.env,
): Promise<Record<string, string>> {
  const call = connect(settings, env);
  const roleId = settings.roleId ?? env.VAULT_ROLE_ID?.trim();
  const credential = (roleId ? (login.secretId ?? env.VAULT_SECRET_ID) : (login.token ?? env.VAULT_TOKEN))?.trim();
  if (!credential) {
    const names = roleId ? 'vaultSecretId or VAULT_SECRET_ID' : 'vaultToken or VAULT_TOKEN, or vault.roleId';
    throw new VaultNotConfigured(`Vault's login is missing; set the secret ${names}`);
  }
  const token = roleId ? await logIn(call, settings.appRoleMount, roleId, credential) : credential;

  const problems: Problem[] = [];
  const values: Record<string, string> = {};
  for (const [name, entry] of Object.entries(settings.secrets)) {
    const found = valueIn(await call('GET', `${settings.mount}/data/${entry.path}`, token), entry, settings.mount);
    if (typeof found === 'string') values[name] = found;
    else problems.push(...under(`vault.secrets.${name}`, [found]));
  }
  // The token expires by itself, so a failure to revoke it is ignored.
  if (roleId) await call('POST', 'auth/token/revoke-self', token).catch(() => undefined);
  refuse('Reading from Vault', problems);
  return values;
}

function connect(settings: VaultSettings, env: NodeJS.ProcessEnv): Call {
  const { address = env.VAULT_ADDR, caFile = env.VAULT_CACERT, namespace = env.VAULT_NAMESPACE } = settings;
  const origin = URL.parse(address ?? '')?.origin;
  if (!origin) throw new VaultNotConfigured("Vault's address is missing; set vault.address or VAULT_ADDR to its URL");
  refuse('Reading from Vault', [...plainHttpRule('VAULT_ADDR', origin)]);
  const dispatcher = dispatcherFor(origin, certificatesIn(caFile), env);
  return (method, path, token, body) => {
    const headers = { ...(token && { 'x-vault-token': token }), ...(namespace && { 'x-vault-namespace': namespace }) };
    const url = `${origin}/v1/${path.split('/').map(encodeURIComponent).join('/')}`;
    const request = { method, headers, body: JSON.stringify(body), dispatcher, seconds: REQUEST_SECONDS };
    return retrying(async () => requireVaultAnswer(await send(url, request), origin));
  };
}

/** Retries while Vault is unreachable or busy. */
function retrying(attempt: () => Promise<Reply>): Promise<Reply> {
  const retryOnlyIfUnreachable = (error: unknown): never => {
    throw error instanceof Unreachable ? error : new PermanentError(messageOf(error));
  };
  return waitFor('Vault', RETRY_SECONDS, () => attempt().catch(retryOnlyIfUnreachable)).catch((error: unknown) => {
    throw error instanceof PermanentError ? error : new Unreachable(messageOf(error));
  });
}

/**
 * Returns the reply if it is Vault's answer to the request. Throws if Vault is busy, or if something else has answered.
 */
function requireVaultAnswer(reply: Reply, origin: string): Reply {
  const { status } = reply;
  if (status === 307) throw new Error(`${origin} is a standby that doesn't forward requests; use the active node`);
  // Status 412 comes from a replica that has not caught up, and 429 from a rate limit.
  if (status === 412 || status === 429 || status >= 500) throw new Unreachable(`it can't answer: ${errorsIn(reply)}`);
  if (status === 204 || jsonIn(reply)) return reply;
  const remedy = 'check vault.address, and any proxy in front of Vault';
  throw new Error(`Something other than Vault answered at ${origin} with HTTP ${status}; ${remedy}`);
}

async function logIn(call: Call, mount: string, roleId: string, secretId: string): Promise<string> {
  const reply = await call('POST', `auth/${mount}/login`, undefined, { role_id: roleId, secret_id: secretId });
  if (reply.status === 200) return (JSON.parse(reply.text) as { auth: { client_token: string } }).auth.client_token;
  const remedy = 'check vault.roleId, vault.appRoleMount, and that the secret ID has uses left: each run logs in again';
  throw new Error(`Vault refused the AppRole login (${errorsIn(reply).replaceAll(secretId, '[secret]')}); ${remedy}`);
}

function valueIn(reply: Reply, { path, field }: z.output<typeof vaultEntry>, mount: string): string | Problem {
  if (reply.status !== 200) {
    const causes: Record<number, string> = {
      403: `may not be read; renew the login, or give its policy "read" on ${mount}/data/${path}`,
      404: `has no secret in the KV version 2 engine at ${mount}/; give the path without the mount and without data/`,
    };
    const cause = causes[reply.status] ?? `Vault refuses to read: ${errorsIn(reply)}`;
    return { path: 'path', message: `is "${path}", which ${cause}` };
  }
  const { data } = (JSON.parse(reply.text) as { data: { data: Record<string, unknown> } }).data;
  const missing = field.find((name) => (data[name] ?? '') === '');
  if (missing) return { path: 'field', message: `is "${missing}"; use one of ${Object.keys(data).join(', ')}` };
  const texts = field.map((name) => (typeof data[name] === 'string' ? data[name] : JSON.stringify(data[name])));
  return texts.length > 1 ? texts.map((text) => text.trim()).join('=') : texts.join();
}

function errorsIn(reply: Reply): string {
  const errors = jsonIn<{ errors?: string[] }>(reply)?.errors?.join('; ').trim();
  return errors ? `HTTP ${reply.status}, ${errors}` : `HTTP ${reply.status}`;
}
