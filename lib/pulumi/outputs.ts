import * as pulumi from '@pulumi/pulumi';
import { PermanentError, messageOf, waitFor } from '../retry';
import { SavedStack } from './saved-stack';

interface OutputInternals<T> {
  readonly isKnown: Promise<boolean>;
  promise(): Promise<T>;
}

/** For a look-up that must settle in a preview too, where `apply` is never called for an unknown value. */
export async function valueIfKnown<T>(output: pulumi.Output<T>): Promise<T | undefined> {
  const internals = output as unknown as OutputInternals<T>;
  return (await internals.isKnown) ? internals.promise() : undefined;
}

export const fullStackName = (): string => `${pulumi.getOrganization()}/${pulumi.getProject()}/${pulumi.getStack()}`;

const STATE_SECONDS = 10;

/** Returns a function that makes one value for each run, as a service may run several programs in one process. */
export function oncePerRun<T>(make: () => T): () => T {
  const values = new WeakMap<object, T>();
  return () => {
    const run = pulumi.runtime.getStackResource() ?? {};
    if (!values.has(run)) values.set(run, make());
    return values.get(run) as T;
  };
}

const reading = oncePerRun(() => waitFor("the stack's state", STATE_SECONDS, readOutputs));

/** The state as the run found it, with its secrets open. Pulumi gives a program the outputs alone, and no inputs. */
export const savedStack = oncePerRun(async () => {
  const saved = [...(await reading())];
  const typeOf = (urn: string): string => urn.split('::')[2]?.split('$').at(-1) ?? '';
  return new SavedStack(saved.map(([urn, outputs = {}]) => ({ urn, type: typeOf(urn), inputs: {}, outputs })));
});

function withoutSecretMarks(value: unknown): unknown {
  if (pulumi.runtime.isRpcSecret(value)) return withoutSecretMarks(pulumi.runtime.unwrapRpcSecret(value));
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withoutSecretMarks);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withoutSecretMarks(item)]));
}

/** The outputs of each resource in this stack's state, as the run found them. */
export async function savedOutputs<T>(): Promise<T[]> {
  return [...(await savedOutputsByUrn<T>()).values()];
}

export function savedOutputsByUrn<T>(): Promise<Map<string, T>> {
  return reading() as Promise<Map<string, T>>;
}

async function readOutputs(): Promise<Map<string, unknown>> {
  const stackName = fullStackName();
  try {
    const answer: unknown = await pulumi.runtime.invoke('pulumi:pulumi:readStackResourceOutputs', { stackName });
    const reply = withoutSecretMarks(answer) as {
      outputs?: Record<string, { outputs: unknown }>;
    };
    return new Map(Object.entries(reply.outputs ?? {}).map(([urn, { outputs }]) => [urn, outputs]));
  } catch (error) {
    // The engine saves checkpoints meanwhile, and a file backend empties the state's `.attrs` file as it saves one.
    if (messageOf(error).includes('failed to load checkpoint')) throw error;
    throw new PermanentError(messageOf(error), { cause: error });
  }
}
