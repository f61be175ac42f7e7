import * as pulumi from '@pulumi/pulumi';
import { vaultSecrets } from '../components/vault';
import { SECRET_KEYS, type SecretKey } from './schema';
import { checkStack, type StackConfig } from './stack';
import { sameKey } from './typed';
import { bySecretKey } from './vault';

export { checkStack };
export type { ClusterStage, StackConfig, StorageChoice } from './stack';

export type Secrets = Partial<Record<Exclude<SecretKey, `${string}Passwords`>, pulumi.Output<string>>> & {
  readonly registryPasswords?: pulumi.Output<Record<string, string>>;
  /** Ask only for an operator that has a `login`. */
  readonly operatorPassword: (name: string) => pulumi.Output<string> | undefined;
};

export function readStackConfig(): StackConfig & { readonly secrets: Secrets } {
  const config = new pulumi.Config();
  const prefix = `${config.name}:`;
  const keys = Object.keys(pulumi.runtime.allConfig()).flatMap((key) =>
    key.startsWith(prefix) ? key.slice(prefix.length) : [],
  );
  const input: Record<string, unknown> = {};
  const secrets: Partial<Record<SecretKey, pulumi.Output<string>>> = {};
  for (const key of keys) {
    const secret = SECRET_KEYS.find((name) => sameKey(key, name));
    if (secret) secrets[secret] = config.requireSecret(key);
    // Pulumi hands a section over as JSON. Anything else is left for the schema to name.
    input[key] = secret ? true : parseJson(pulumi.runtime.getConfig(prefix + key) ?? '');
  }
  const stack = checkStack(`The config of stack "${pulumi.getStack()}"`, input);
  const login = { token: secrets.vaultToken, secretId: secrets.vaultSecretId };
  if (stack.vault) Object.assign(secrets, bySecretKey(vaultSecrets({ ...stack.vault, ...login })));

  const registryPasswords = secrets.registryPasswords?.apply((text) =>
    parsePasswords('registryPasswords', 'docker.io', text),
  );
  const operatorPassword = (name: string): pulumi.Output<string> | undefined =>
    secrets.operatorPasswords?.apply((text) => {
      const password = parsePasswords('operatorPasswords', name, text)[name];
      if (!password) throw new pulumi.RunError(`operatorPasswords has no entry for "${name}"; add one`);
      return password;
    });
  const clusterStack = stack.clusterStack && fullyQualified(stack.clusterStack);
  return { ...stack, clusterStack, secrets: { ...secrets, registryPasswords, operatorPassword } };
}

/** Pulumi Cloud takes only whole names. A short one is completed as Pulumi's CLI does: `STACK` or `ORGANIZATION/STACK`. */
function fullyQualified(stackName: string): string {
  const parts = stackName.split('/');
  if (parts.length === 3) return stackName;
  return [parts.at(-2) ?? pulumi.getOrganization(), pulumi.getProject(), parts.at(-1)].join('/');
}

// JSON.parse quotes the text in its errors, and that may be a secret.
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text || undefined;
  }
}

function parsePasswords(key: SecretKey, example: string, text: string): Record<string, string> {
  const value = parseJson(text);
  if (typeof value !== 'object' || value === null) {
    throw new pulumi.RunError(`${key} must be a JSON object, such as {"${example}": "…"}`);
  }
  return Object.fromEntries(
    Object.entries(value).map(([name, password]) => [name.trim().toLowerCase(), `${password}`]),
  );
}
