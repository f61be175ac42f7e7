import type { Declared } from '../../support/program';

/** The state that a good run of these resources leaves, as `declare` takes it. */
export function stateOf(declared: Map<string, Declared>) {
  return Object.fromEntries(
    [...declared.values()].map(({ urn, inputs }) => [urn, { outputs: JSON.parse(JSON.stringify(inputs ?? {})) }]),
  );
}
