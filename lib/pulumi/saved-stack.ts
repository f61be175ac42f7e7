/** A resource of `pulumi stack export --show-secrets`. */
export interface SavedResource<Inputs = object, Outputs = object> {
  readonly urn: string;
  readonly type: string;
  readonly parent?: string;
  /** Replaced, and waiting to be deleted. */
  readonly delete?: boolean;
  readonly inputs: Inputs;
  readonly outputs: Outputs;
}

const SECRET_SIGNATURE = '4dabf18193072939515e22adb298388d';

function reveal(_key: string, value: unknown): unknown {
  const { [SECRET_SIGNATURE]: signature, plaintext } = (value ?? {}) as Partial<Record<string, string>>;
  return signature && plaintext ? JSON.parse(plaintext, reveal) : value;
}

export const nameOf = (urn = ''): string => urn.split('::').slice(3).join('::');

/** A stack's state with its secrets open, for what runs outside Pulumi. */
export class SavedStack {
  readonly #resources: readonly SavedResource[];
  readonly #indexes = new Map<string, Map<string, SavedResource>>();

  constructor(resources: readonly object[] = []) {
    this.#resources = (JSON.parse(JSON.stringify(resources), reveal) as SavedResource[]).filter((one) => !one.delete);
  }

  get isEmpty(): boolean {
    return this.#resources.every(({ type }) => type === 'pulumi:pulumi:Stack');
  }

  get outputs(): object[] {
    return this.#resources.map(({ outputs = {} }) => outputs);
  }

  /** `kind` is the last part of a type token. Read a Step's inputs: its outputs lack the quiet and transient ones. */
  all<Inputs, Outputs = object>(kind: string): SavedResource<Inputs, Outputs>[] {
    return this.#resources.filter(({ type }) => type.endsWith(`:${kind}`)) as SavedResource<Inputs, Outputs>[];
  }

  byName<Inputs, Outputs = object>(kind: string): Map<string, SavedResource<Inputs, Outputs>> {
    const index =
      this.#indexes.get(kind) ?? new Map(this.all(kind).map((resource) => [nameOf(resource.urn), resource]));
    this.#indexes.set(kind, index as Map<string, SavedResource>);
    return index as Map<string, SavedResource<Inputs, Outputs>>;
  }

  /** A resource's outputs are saved only when its step has succeeded, so they tell what was reached. */
  outputsOf<Outputs>(kind: string, name: string): Outputs | undefined {
    return this.byName<object, Outputs>(kind).get(name)?.outputs;
  }
}
