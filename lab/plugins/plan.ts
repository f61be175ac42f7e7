import { isDeepStrictEqual } from 'node:util';
import type { z } from 'zod';
import type { Resource } from './resource';
import { isObject, plain, UNKNOWN, valueAt, type Values } from './values';

export interface Problem {
  readonly property: string;
  readonly reason: string;
}

/** Validates the inputs whose values are known. */
export function problemsIn(resource: Resource, inputs: Values): Problem[] {
  return (resource.inputs.safeParse(inputs).error?.issues ?? [])
    .filter(({ path }) => valueAt(inputs, path) !== UNKNOWN)
    .map(({ path, message }) => ({
      property: path.join('.'),
      reason: `${message}. This is the lab's stand-in plugin, which models only what the project uses`,
    }));
}

/**
 * Fills in the inputs' defaults. An input that contains an unknown, or that a refresh has made invalid, is left as it
 * is.
 */
export function withDefaults(resource: Resource, inputs: Values): Values {
  const schemas = Object.entries(resource.inputs.shape) as [string, z.ZodType][];
  const fill = (value: unknown, schema: z.ZodType): unknown => schema.safeParse(value).data ?? value;
  return plain(Object.fromEntries(schemas.map(([name, schema]) => [name, fill(inputs[name], schema)])));
}

/** Returns the planned values of an existing resource: its inputs, except where changes are ignored. */
export function planUpdate(resource: Resource, inputs: Values, state: Values, ignored: readonly string[]): Values {
  const planned = withDefaults(resource, inputs);
  const current = resource.inputsOf?.(state) ?? state;
  const partsOf = (text: string): string[] => text.split(/[.[\]]+/).filter(Boolean);
  const unset = (resource.keptIfUnset ?? []).filter((text) => valueAt(planned, partsOf(text)) === undefined);
  for (const path of [...unset, ...ignored].map(partsOf)) {
    const [parent, key] = [valueAt(planned, path.slice(0, -1)), path.at(-1)];
    if (isObject(parent) && key) parent[key] = valueAt(current, path);
  }
  return plain(planned);
}

/** Lists the inputs whose planned values differ from the state. */
export function changedInputs(resource: Resource, planned: Values, state: Values): string[] {
  const [wanted, current] = [plain(planned), plain(resource.inputsOf?.(state) ?? state)];
  return Object.keys(resource.inputs.shape).filter((name) => !isDeepStrictEqual(wanted[name], current[name]));
}

/** Returns the outputs that a preview shows for a creation or, if `state` is given, for an update. */
export function previewOutputs(resource: Resource, planned: Values, state?: Values): Values {
  const computed = Object.fromEntries(resource.computed.map((name) => [name, state ? state[name] : UNKNOWN]));
  return { ...planned, ...computed, ...resource.preview?.(planned, state) };
}
