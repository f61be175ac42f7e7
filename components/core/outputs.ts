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

/** The outputs of each resource in this stack's state. */
export async function savedOutputs<T>(): Promise<T[]> {
  const stackName = fullStackName();
  const reply = (await pulumi.runtime.invoke('pulumi:pulumi:readStackResourceOutputs', { stackName })) as {
    outputs?: Record<string, { outputs: T }>;
  };
  return Object.values(reply.outputs ?? {}).map(({ outputs }) => outputs);
}
