import type { Resource, Resources } from './resources';

/** Sentences that name a component's changes as an operator would, and the resources that they account for. */
export interface Explanation {
  readonly sentences: readonly string[];
  readonly covers?: (resource: Resource) => boolean;
}

/** Explains the changed `parts` of one top-level component. other.ts lists these functions. */
export type Explain = (owner: Resource, parts: readonly Resource[], resources: Resources) => Explanation;
