// Parts of Pulumi that have no documented API. Each was tried on the SDK and the engine 3.248.0.
import * as pulumi from '@pulumi/pulumi';

interface OutputInternals<T> {
  readonly isKnown: Promise<boolean>;
  promise(): Promise<T>;
}

/**
 * Resolves to undefined for a value that the preview does not know. The official `apply` never calls back in that case,
 * so a guard that waited for it would hang. This reads two internal members of `Output`.
 */
export async function valueIfKnown<T>(output: pulumi.Output<T>): Promise<T | undefined> {
  const internals = output as unknown as OutputInternals<T>;
  return (await internals.isKnown) ? internals.promise() : undefined;
}

/** Makes an output unknown, for a value that a preview can't have. The SDK offers no other way to create one. */
export const unknown = <T>(): T => pulumi.unknown as T;

/** A dynamic provider gets an unknown input as this marker string, which only the SDK's runtime module names. */
export const isUnknown = (value: unknown): boolean => value === pulumi.runtime.unknownValue;

/** An object that identifies the current run, since one process may run several programs through the Automation API. */
export const currentRun = (): object => pulumi.runtime.getStackResource() ?? {};

/** The full names of the config keys that hold a secret. The SDK reads this variable, but doesn't export the answer. */
export const secretConfigKeys = (): string[] => JSON.parse(process.env.PULUMI_CONFIG_SECRET_KEYS ?? '[]') as string[];

/**
 * Reads the outputs of every resource in a stack's state, by URN, with secrets in plain text. Guards need them to
 * compare an edit with what exists, and a StackReference gives only the stack's own outputs. This calls a function of
 * the engine's built-in provider.
 */
export async function readResourceOutputs(stackName: string): Promise<Map<string, unknown>> {
  const answer: unknown = await pulumi.runtime.invoke('pulumi:pulumi:readStackResourceOutputs', { stackName });
  const reply = withoutSecretMarks(answer) as { outputs?: Record<string, { outputs: unknown }> };
  return new Map(Object.entries(reply.outputs ?? {}).map(([urn, { outputs }]) => [urn, outputs]));
}

function withoutSecretMarks(value: unknown): unknown {
  if (pulumi.runtime.isRpcSecret(value)) return withoutSecretMarks(pulumi.runtime.unwrapRpcSecret(value));
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withoutSecretMarks);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withoutSecretMarks(item)]));
}
