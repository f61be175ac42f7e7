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
  /** Within the mount, as `vault kv get -mount=MOUNT` takes it. */
  path,
  /** The field's name. Two are joined by `=`, for a Proxmox token whose ID and secret are kept apart. */
  field: z.array(matching(/^\P{Cc}+$/u, "a field's name")).min(1, "is empty; give a field's name"),
});

export const vaultSchema = z.object({
  /** Vault's URL. Plain `http://` is only for this machine, as with a Vault Agent. @default `$VAULT_ADDR` */
  address: url().optional(),
  /** A PEM file of the CA that signed Vault's certificate. @default `$VAULT_CACERT` */
  caFile: existingFile.optional(),
  /** The Vault namespace to work in. @default `$VAULT_NAMESPACE` */
  namespace: path.optional(),
  /** Where the KV engine is, which must be version 2. */
  mount: path.default('secret'),
  /**
   * Logs in by AppRole, with the secret `vaultSecretId`. Without a role, the login is by token.
   * @default `$VAULT_ROLE_ID`
   */
  roleId: oneLine.optional(),
  /** Where the AppRole method is. */
  appRoleMount: path.default('approle'),
  /** Where each secret is, by its name. */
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
