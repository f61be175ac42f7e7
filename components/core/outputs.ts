import * as pulumi from '@pulumi/pulumi';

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

// By run, as a service may run several programs in one process.
const readings = new WeakMap<object, Promise<unknown[]>>();

/** The outputs of each resource in this stack's state, as the run found them. */
export function savedOutputs<T>(): Promise<T[]> {
  const run = pulumi.runtime.getStackResource() ?? {};
  const reading = readings.get(run) ?? readOutputs();
  readings.set(run, reading);
  return reading as Promise<T[]>;
}

async function readOutputs(): Promise<unknown[]> {
  const stackName = fullStackName();
  const reply = (await pulumi.runtime.invoke('pulumi:pulumi:readStackResourceOutputs', { stackName })) as {
    outputs?: Record<string, { outputs: unknown }>;
  };
  return Object.values(reply.outputs ?? {}).map(({ outputs }) => outputs);
}
