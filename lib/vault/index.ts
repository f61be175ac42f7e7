import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { Unreachable } from '../http';
import { savedOutputsByUrn } from '../pulumi/outputs';
import { unknown } from '../pulumi/unofficial/sdk';
import { messageOf } from '../retry';
import { VaultNotConfigured, readVault, readVaultSettings } from './read';
import type { vaultSchema } from './settings';

export interface VaultSecretsArgs extends z.input<typeof vaultSchema> {
  /** The Vault token. It defaults to the environment variable VAULT_TOKEN. */
  readonly token?: pulumi.Input<string>;
  /** The secret ID for an AppRole login. It defaults to the environment variable VAULT_SECRET_ID. */
  readonly secretId?: pulumi.Input<string>;
}

/** Reads from Vault's KV version 2, with one login. Returns a secret output for each key of `secrets`. */
export function vaultSecrets({ token, secretId, ...plain }: VaultSecretsArgs): Record<string, pulumi.Output<string>> {
  const settings = readVaultSettings(plain);
  const values = pulumi.secret({ token, secretId }).apply((login) => readVault(settings, login).catch(skipIfNew));
  return Object.fromEntries(
    Object.keys(settings.secrets).map((name) => [name, values.apply((all) => all[name] ?? '')]),
  );
}

/**
 * Lets the preview of a new stack continue without Vault. For an existing stack, that would show changes that `up`
 * won't make.
 */
async function skipIfNew(error: unknown): Promise<Record<string, string>> {
  const isUnavailable = error instanceof Unreachable || error instanceof VaultNotConfigured;
  if (!isUnavailable || !pulumi.runtime.isDryRun() || (await savedOutputsByUrn()).size > 1) {
    throw new pulumi.RunError(messageOf(error));
  }
  await pulumi.log.warn(`Skipped reading from Vault: ${messageOf(error)}`);
  return unknown<Record<string, string>>();
}
