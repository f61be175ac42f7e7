import { join, relative } from 'node:path';
import * as pulumi from '@pulumi/pulumi';
import type { Lifecycle } from './lifecycle';

export type InputsOf<T> = { readonly [K in keyof T]: pulumi.Input<T[K]> };

/**
 * Pulumi's usual dynamic resource saves its code in state, twice for each resource, and deletes with that old copy.
 * This saves one line that loads the installed code instead.
 */
function loader(kind: string): string {
  const fromSource = __filename.endsWith('.ts');
  const module = fromSource
    ? `./${relative(process.cwd(), join(__dirname, '../../components/providers'))}`.replaceAll('\\', '/')
    : 'proxmox-eksd/providers';
  return [
    'const load = require("node:module").createRequire(process.cwd() + "/");',
    fromSource ? 'load("tsx/cjs");' : '',
    `exports.handler = () => load(${JSON.stringify(module)}).providerOf(${JSON.stringify(kind)});`,
  ].join('');
}

/** A resource that follows a Lifecycle. Its `id` stays known in the preview of an update; its `result` does not. */
export class Step<Inputs extends object, Result = never> extends pulumi.CustomResource {
  declare readonly result: pulumi.Output<Result>;

  constructor(
    lifecycle: Lifecycle<Inputs, { result: Result }> | Lifecycle<Inputs>,
    name: string,
    inputs: InputsOf<Inputs>,
    options: pulumi.CustomResourceOptions,
  ) {
    const properties = { ...inputs, result: undefined, __provider: loader(lifecycle.kind) };
    super(`pulumi-nodejs:dynamic/proxmox-eksd:${lifecycle.kind}`, name, properties, options);
  }
}
