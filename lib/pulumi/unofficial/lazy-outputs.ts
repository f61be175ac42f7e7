// Tried on Pulumi's SDK 3.248.0. If that stops calling `transferProperties`, runs only take more memory.
import { createRequire } from 'node:module';
import type * as Rpc from '@pulumi/pulumi/runtime/rpc';

type Resolver = Rpc.OutputResolvers[string];

/**
 * The SDK makes an Output for every property of every resource, set or not. A worker has over 200, each takes 5 kB
 * until the engine answers, and the program reads about ten. This makes each one when it is first read.
 */
export function makeOutputsWhenRead(): void {
  // An import would give a copy of the module's exports.
  const rpc = createRequire(__filename)('@pulumi/pulumi/runtime/rpc') as typeof Rpc;
  const makeOutputs = rpc.transferProperties;

  rpc.transferProperties = (resource, label, inputs): Rpc.OutputResolvers => {
    const resolvers: Rpc.OutputResolvers = {};
    for (const key of Object.keys(inputs).filter((name) => name !== 'id' && name !== 'urn')) {
      let answer: Parameters<Resolver> | undefined;
      resolvers[key] = (...given): void => void (answer = given);
      Object.defineProperty(resource, key, {
        configurable: true,
        enumerable: true,
        get(): unknown {
          Reflect.deleteProperty(resource, key);
          const resolve = makeOutputs(resource, label, { [key]: undefined })[key] as Resolver;
          if (answer) resolve(...answer);
          resolvers[key] = resolve;
          return Reflect.get(resource, key);
        },
        set: (value: unknown) => void Object.defineProperty(resource, key, { value, writable: true }),
      });
    }
    return resolvers;
  };
}
