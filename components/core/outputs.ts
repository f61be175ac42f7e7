import * as pulumi from '@pulumi/pulumi';
import { Hopeless, messageOf, waitFor } from './wait';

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

// By run, as a service may run several programs in one process.
const readings = new WeakMap<object, Promise<Map<string, unknown>>>();

/** The outputs of each resource in this stack's state, as the run found them. */
export async function savedOutputs<T>(): Promise<T[]> {
  return [...(await savedOutputsByUrn<T>()).values()];
}

export function savedOutputsByUrn<T>(): Promise<Map<string, T>> {
  const run = pulumi.runtime.getStackResource() ?? {};
  const reading = readings.get(run) ?? waitFor("the stack's state", STATE_SECONDS, readOutputs);
  readings.set(run, reading);
  return reading as Promise<Map<string, T>>;
}

async function readOutputs(): Promise<Map<string, unknown>> {
  const stackName = fullStackName();
  try {
    const reply = (await pulumi.runtime.invoke('pulumi:pulumi:readStackResourceOutputs', { stackName })) as {
      outputs?: Record<string, { outputs: unknown }>;
    };
    return new Map(Object.entries(reply.outputs ?? {}).map(([urn, { outputs }]) => [urn, outputs]));
  } catch (error) {
    // The engine saves checkpoints meanwhile, and a file backend empties the state's `.attrs` file as it saves one.
    if (messageOf(error).includes('failed to load checkpoint')) throw error;
    throw new Hopeless(messageOf(error), { cause: error });
  }
}
