import * as pulumi from '@pulumi/pulumi';
import { PermanentError, messageOf, waitFor } from '../retry';
import { SavedStack } from './saved-stack';
import { currentRun, readResourceOutputs } from './unofficial/sdk';

export const fullStackName = (): string => `${pulumi.getOrganization()}/${pulumi.getProject()}/${pulumi.getStack()}`;

const STATE_SECONDS = 10;

/** Returns a function that makes one value for each run, as a service may run several programs in one process. */
export function oncePerRun<T>(make: () => T): () => T {
  const values = new WeakMap<object, T>();
  return () => {
    const run = currentRun();
    if (!values.has(run)) values.set(run, make());
    return values.get(run) as T;
  };
}

const reading = oncePerRun(() => waitFor("the stack's state", STATE_SECONDS, readOutputs));

/**
 * Returns the state as it was when the run began. It has no inputs, because Pulumi gives a program only the outputs.
 */
export const savedStack = oncePerRun(async () => {
  const saved = [...(await reading())];
  const typeOf = (urn: string): string => urn.split('::')[2]?.split('$').at(-1) ?? '';
  return new SavedStack(saved.map(([urn, outputs = {}]) => ({ urn, type: typeOf(urn), inputs: {}, outputs })));
});

/** Returns the outputs of each of this stack's resources, as they were when the run began. */
export function savedOutputsByUrn<T>(): Promise<Map<string, T>> {
  return reading() as Promise<Map<string, T>>;
}

async function readOutputs(): Promise<Map<string, unknown>> {
  try {
    return await readResourceOutputs(fullStackName());
  } catch (error) {
    // This is worth a retry: a file backend briefly empties the state's `.attrs` file whenever the engine saves it.
    if (messageOf(error).includes('failed to load checkpoint')) throw error;
    throw new PermanentError(messageOf(error), { cause: error });
  }
}
