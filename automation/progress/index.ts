export interface Progress {
  readonly stack: string;
  /** `phase` marks the start of a preview or an update. `started`, `done` and `failed` are about one resource's step. */
  readonly kind: 'phase' | 'started' | 'done' | 'failed' | 'info' | 'warning';
  /** Text for people. For a step, it has Pulumi's operation and the resource's name. */
  readonly message: string;
  readonly urn?: string;
  /**
   * What the step works on, in the plan's words, such as `cp-01`. Bookkeeping steps have none.
   * An `info` with a subject says that the run has finished with that subject.
   */
  readonly subject?: string;
  /** What the step does to its subject, such as `draining`. */
  readonly activity?: string;
  /** If the subject is a node: its place among the nodes of the plan, counted from 1. */
  readonly node?: { readonly number: number; readonly total: number };
  /** The whole run's progress. The total comes from the preview, and shrinks when a step turns out to be needless. */
  readonly steps?: { readonly done: number; readonly total: number };
}

export interface CallOptions {
  /** Stops the run as soon as the running steps have finished, and releases the stack's lock. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}
