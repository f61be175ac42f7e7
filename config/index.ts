// The config as the Pulumi program reads it: the checked sections, and the secrets as secret outputs.
import * as pulumi from '@pulumi/pulumi';
import { secretConfigKeys } from '../lib/pulumi/unofficial/sdk';
import { vaultSecrets } from '../lib/vault';
import { keyInProject, misplacedKeys, refuseBareSections, wrongPrefixes } from './ignored-keys';
import { checkWrittenStack } from './misreadings';
import { type SecretKey, secretKeyOf } from './schema';
import { parseChartValues, parsePasswords, passwordOf } from './secret-maps';
import { secureTextsOf } from './secure-values';
import { checkStack, type StackConfig } from './stack';
import { readStackFiles, sectionFrom } from './stack-file';

export { checkStack };
export type { OrderedEntry } from './order';
export type { ClusterStage, StackConfig, StorageChoice } from './stack';

export type Secrets = Partial<
  Record<Exclude<SecretKey, `${string}Passwords` | 'chartValues'>, pulumi.Output<string>>
> & {
  readonly registryPasswords?: pulumi.Output<Record<string, string>>;
  readonly chartValues?: pulumi.Output<ReturnType<typeof parseChartValues>>;
  /** Call this only for an entry that has a `login`. */
  readonly password: (key: 'operatorPasswords' | 'chartPasswords', name: string) => pulumi.Output<string> | undefined;
};

interface ProgramConfig extends StackConfig {
  readonly secrets: Secrets;
  /** The values that the stack file has as `secure:` inside a section. */
  readonly secureTexts: readonly string[];
  /** The entries of `rabbitmq.config` whose values are secure. They are taken out of `rabbitmq`. */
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
    const secret = secretKeyOf(key);
    if (secret) secrets[secret] = config.requireSecret(key);
    input[key] = secret ? true : sectionFrom(pulumi.runtime.getConfig(prefix + key) ?? '');
  }
  const subject = `The config of stack "${pulumi.getStack()}"`;
  const files = readStackFiles(pulumi.getStack(), process.cwd());
  const [file = {}, ...laterDocuments] = files.documents;
  const ignoredKeys = [
    ...wrongPrefixes(config.name, allKeys),
    ...misplacedKeys(config.name, file),
    ...laterDocuments
      .flatMap(Object.keys)
      .map((path) => ({ path, message: 'is in a second document, which Pulumi ignores; remove the ---' })),
  ];
  const stack = checkWrittenStack(subject, input, { project: config.name, config: files.config }, ignoredKeys);
  void refuseBareSections(subject, input);
  for (const { path, message } of stack.warnings) void pulumi.log.warn(`${path}: ${message}.`);

  const written = new Map(
    Object.entries(file.config ?? {}).map(([key, value]) => [keyInProject(config.name, key), value]),
  );
  const secretKeys = secretConfigKeys();
  const secureTexts = keys
    .filter((key) => secretKeys.includes(prefix + key))
    .flatMap((key) => secureTextsOf(input[key], written.get(key)));

  const login = { token: secrets.vaultToken, secretId: secrets.vaultSecretId };
  if (stack.vault) Object.assign(secrets, vaultSecrets({ ...stack.vault, ...login }));

  const registryPasswords = secrets.registryPasswords?.apply((text) =>
    parsePasswords('registryPasswords', 'docker.io', text),
  );
  const password: Secrets['password'] = (key, name) => secrets[key]?.apply((text) => passwordOf(key, name, text));
  const chartValues = secrets.chartValues?.apply((text) => {
    const values = parseChartValues(text);
    const strays = Object.keys(values).filter((name) => !Object.hasOwn(stack.parsed.charts, name));
    if (strays.length > 0) void pulumi.log.warn(`chartValues has values for ${strays.join(', ')}, which charts lacks.`);
    return values;
  });
  const clusterStack = stack.clusterStack && fullyQualified(stack.clusterStack);
  const allSecrets = { ...secrets, registryPasswords, password, chartValues };
  return { ...stack, ...splitBrokerConfig(stack, secureTexts), clusterStack, secureTexts, secrets: allSecrets };
}

/** Secure values must stay out of the brokers' ConfigMap, which anyone who may view the namespace can read. */
function splitBrokerConfig(
  { rabbitmq }: StackConfig,
  secureTexts: readonly string[],
): Pick<ProgramConfig, 'rabbitmq' | 'rabbitmqSecretConfig'> {
  const lines = Object.entries(rabbitmq?.config ?? {});
  // The section's values have been trimmed, and the secure texts have not.
  const secure = lines.filter(([, value]) => secureTexts.some((text) => text.trim() === value));
  const config = Object.fromEntries(lines.filter((line) => !secure.includes(line)));
  return {
    rabbitmq: rabbitmq && { ...rabbitmq, config },
    rabbitmqSecretConfig: Object.fromEntries(secure.map(([key, value]) => [key, pulumi.secret(value)])),
  };
}

/** Pulumi Cloud takes only full names. This completes `STACK` and `ORGANIZATION/STACK` as Pulumi's CLI does. */
function fullyQualified(stackName: string): string {
  const parts = stackName.split('/');
  if (parts.length === 3) return stackName;
  return [parts.at(-2) ?? pulumi.getOrganization(), pulumi.getProject(), parts.at(-1)].join('/');
}
