import { z } from 'zod';
import { certificateRule } from '../schema/certificates';
import { existingFile, matching, oneLine, parsed, url } from '../schema/fields';
import type { Problem } from '../schema/problems';
import type { Rule } from '../schema/read';

const path = parsed((text) => {
  const parts = text.split('/').filter(Boolean);
  return parts.length > 0 && !parts.some((part) => /^\.\.?$|\p{Cc}/u.test(part)) ? parts.join('/') : undefined;
}, 'a path such as infra/proxmox');

export const vaultEntry = z.object({
  /** The path of the secret inside the mount, as `vault kv get -mount=MOUNT` takes it. */
  path,
  /**
   * The name of the field that holds the value. If you list two fields, their values are joined by `=`. That suits a
   * Proxmox token whose ID and secret are stored separately.
   */
  field: z.array(matching(/^\P{Cc}+$/u, "a field's name")).min(1, "is empty; give a field's name"),
});

export const vaultSchema = z.object({
  /**
   * The URL of the Vault server. Plain `http://` is allowed only for this machine, such as for a Vault Agent.
   * @default `$VAULT_ADDR`
   */
  address: url().optional(),
  /** A PEM file with the CA that signed Vault's certificate. @default `$VAULT_CACERT` */
  caFile: existingFile.optional(),
  /** The Vault namespace that holds the secrets. @default `$VAULT_NAMESPACE` */
  namespace: path.optional(),
  /** The mount path of the KV secrets engine, which must be version 2. */
  mount: path.default('secret'),
  /**
   * The role ID for logging in by AppRole, together with the secret `vaultSecretId`. Without a role ID, the login uses
   * a token.
   * @default `$VAULT_ROLE_ID`
   */
  roleId: oneLine.optional(),
  /** The mount path of the AppRole auth method. */
  appRoleMount: path.default('approle'),
  /** The place in Vault of each secret, by the secret's name. */
  secrets: z.record(z.string(), vaultEntry),
});

export type VaultSettings = z.output<typeof vaultSchema>;

export function* plainHttpRule(path: string, address = ''): Iterable<Problem> {
  const { protocol, hostname = '' } = URL.parse(address) ?? {};
  if (protocol === 'http:' && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)) {
    yield { path, message: "would send Vault's login and every secret unencrypted; use https://" };
  }
}

export const vaultRules: Rule<Pick<VaultSettings, 'caFile' | 'address'>>[] = [
  ({ caFile }) => certificateRule('caFile', caFile),
  ({ address }) => plainHttpRule('address', address),
];
