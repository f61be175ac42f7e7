import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { readSettings } from '../components/settings/read';
import { namePrefix, STACK_RULES } from './rules';
import { SECRET_KEYS, type SecretKey, stackSchema } from './schema';

type Sections = Omit<z.input<typeof stackSchema>, SecretKey | 'pools'>;
type TypedPool = z.input<typeof stackSchema>['pools'][string];

/** The sections as they were typed, which is how components take them. */
export interface StackConfig extends Sections {
  readonly pools: readonly { readonly name: string; readonly settings: TypedPool & { namePrefix: string } }[];
  readonly nodeSubnet: string;
}

const sameKey = (typed: string, key: string): boolean => typed.trim().toLowerCase() === key.toLowerCase();

/** Checks a stack's sections together, and throws one error that lists every problem. */
export function checkStack(subject: string, input: Record<string, unknown>): StackConfig {
  const stack = readSettings(subject, stackSchema, input, STACK_RULES);
  const find = (within: object, key: string): unknown =>
    Object.entries(within).find(([typed]) => sameKey(typed, key))?.[1];
  const sections = Object.fromEntries(
    Object.keys(stackSchema.shape).map((key) => [key, find(input, key) ?? undefined]),
  );
  const pools = Object.keys(stack.pools).map((name) => ({
    name,
    settings: { ...(find(sections.pools as object, name) as TypedPool), namePrefix: namePrefix(stack, name) },
  }));
  return { ...(sections as unknown as Sections), pools, nodeSubnet: stack.network.subnet.toString() };
}

export type Secrets = Partial<Record<Exclude<SecretKey, 'registryPasswords'>, pulumi.Output<string>>> & {
  readonly registryPasswords?: pulumi.Output<Record<string, string>>;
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
  const registryPasswords = secrets.registryPasswords?.apply(parsePasswords);
  return {
    ...checkStack(`The config of stack "${pulumi.getStack()}"`, input),
    secrets: { ...secrets, registryPasswords },
  };
}

// JSON.parse quotes the text in its errors, and that may be a secret.
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text || undefined;
  }
}

function parsePasswords(text: string): Record<string, string> {
  const value = parseJson(text);
  if (typeof value !== 'object' || value === null) {
    throw new pulumi.RunError('registryPasswords must be a JSON object, such as {"docker.io": "…"}');
  }
  return Object.fromEntries(
    Object.entries(value).map(([name, password]) => [name.trim().toLowerCase(), `${password}`]),
  );
}
