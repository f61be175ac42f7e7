import * as pulumi from '@pulumi/pulumi';
import { vaultSecrets } from '../lib/vault';
import { SECRET_KEYS, type SecretKey } from './schema';
import { secureTextsOf } from './secure-values';
import { keyInProject, misplacedKeys, refuseBareOperators, wrongPrefixes } from './ignored-keys';
import { checkStack, type StackConfig } from './stack';
import { readStackFile } from './stack-file';
import { sameKey, typedValue } from './typed';
import { bySecretKey } from './rules/vault';

export { checkStack };
export type { ClusterStage, StackConfig, StorageChoice } from './stack';

export type Secrets = Partial<Record<Exclude<SecretKey, `${string}Passwords`>, pulumi.Output<string>>> & {
  readonly registryPasswords?: pulumi.Output<Record<string, string>>;
  /** Ask only for an operator that has a `login`. */
  readonly operatorPassword: (name: string) => pulumi.Output<string> | undefined;
};

interface ProgramConfig extends StackConfig {
  readonly secrets: Secrets;
  /** The values that the stack file has as `secure:` inside a section. */
  readonly secureTexts: readonly string[];
  /** Those of them that are in `rabbitmq.config`, by their keys. `rabbitmq` lacks them. */
  readonly rabbitmqSecretConfig: Record<string, pulumi.Output<string>>;
}

export function readStackConfig(): ProgramConfig {
  const config = new pulumi.Config();
  const prefix = `${config.name}:`;
  const allKeys = Object.keys(pulumi.runtime.allConfig());
  const keys = allKeys.flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
  const input: Record<string, unknown> = {};
  const secrets: Partial<Record<SecretKey, pulumi.Output<string>>> = {};
  for (const key of keys) {
    const secret = SECRET_KEYS.find((name) => sameKey(key, name));
    if (secret) secrets[secret] = config.requireSecret(key);
    // Pulumi hands a section over as JSON. Anything else is left for the schema to name.
    input[key] = secret ? true : parseJson(pulumi.runtime.getConfig(prefix + key) ?? '');
  }
  const subject = `The config of stack "${pulumi.getStack()}"`;
  const [file = {}, ...further] = readStackFile(pulumi.getStack(), process.cwd());
  const slips = [
    ...wrongPrefixes(config.name, allKeys),
    ...misplacedKeys(config.name, file),
    ...further
      .flatMap(Object.keys)
      .map((path) => ({ path, message: 'is in a second document, which Pulumi ignores; remove the ---' })),
  ];
  const stack = checkStack(subject, input, slips);
  void refuseBareOperators(subject, input);

  const written = new Map(
    Object.entries(file.config ?? {}).map(([key, value]) => [keyInProject(config.name, key), value]),
  );
  // The SDK keeps its own test for this to itself.
  const secretKeys = JSON.parse(process.env.PULUMI_CONFIG_SECRET_KEYS ?? '[]') as string[];
  const secureTexts = keys
    .filter((key) => secretKeys.includes(prefix + key))
    .flatMap((key) => secureTextsOf(input[key], written.get(key)));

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
  const allSecrets = { ...secrets, registryPasswords, operatorPassword };
  return { ...stack, ...splitBrokerConfig(stack, secureTexts), clusterStack, secureTexts, secrets: allSecrets };
}

/** The rest of `rabbitmq.config` goes in a ConfigMap, which anyone who may view the namespace can read. */
function splitBrokerConfig(
  { rabbitmq }: StackConfig,
  secureTexts: readonly string[],
): Pick<ProgramConfig, 'rabbitmq' | 'rabbitmqSecretConfig'> {
  const lines = Object.entries((typedValue(rabbitmq, 'config') ?? {}) as Record<string, string>);
  const secure = lines.filter(([, value]) => secureTexts.includes(value));
  const config = Object.fromEntries(lines.filter((line) => !secure.includes(line)));
  const others = Object.entries(rabbitmq ?? {}).filter(([key]) => !sameKey(key, 'config'));
  return {
    rabbitmq: rabbitmq && { ...Object.fromEntries(others), config },
    rabbitmqSecretConfig: Object.fromEntries(secure.map(([key, value]) => [key, pulumi.secret(value)])),
  };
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
