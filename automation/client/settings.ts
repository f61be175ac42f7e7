// A stack's settings and secrets as the program would see them, decrypted by Pulumi or read from Vault.
import type { ConfigMap } from '@pulumi/pulumi/automation';
import { inProject, secretsInVault, type StackConfig } from '../../config/tooling';
import type { CallOptions } from '../progress';
import type { StackFile } from '../stack-file';
import { secretKeyOf, sectionsOf } from '../stack-file/config';
import type { StackClient } from '.';
import type { Engine } from './engine';

type Decrypted = Record<string, ConfigMap[string] & { readonly objectValue?: unknown }>;

async function decrypt({ project }: StackFile, engine: Engine, { signal }: CallOptions): Promise<Decrypted> {
  return sectionsOf(project, await engine.query(['config', '--show-secrets'], signal)) as Decrypted;
}

export async function checkSettings(file: StackFile, engine: Engine, options: CallOptions): Promise<StackConfig> {
  const config = file.needsDecrypting ? await decrypt(file, engine, options) : {};
  const plain = Object.entries(config).map(([key, entry]) => [key, entry.objectValue ?? entry.value] as const);
  return file.check(Object.fromEntries(plain));
}

export async function readSecrets(
  file: StackFile,
  engine: Engine,
  options: CallOptions,
): Promise<Record<string, string>> {
  const config = await decrypt(file, engine, options);
  const entries = Object.entries(config).map(([key, { value }]) => [secretKeyOf(key), value]);
  return Object.fromEntries(entries.filter(([key]) => key)) as Record<string, string>;
}

export async function rancherTokenInVault(client: StackClient, options: CallOptions): Promise<string | undefined> {
  const { vault, rancher } = await client.settings(options);
  if (!vault || !rancher) return undefined;
  const secrets = await client.secrets(options);
  return (await inProject(client.dir, () => secretsInVault(vault, secrets, client.env))).rancherToken;
}
