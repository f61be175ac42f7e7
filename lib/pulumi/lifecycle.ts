import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import * as pulumi from '@pulumi/pulumi';

/** A resource whose steps are this package's own code. They run in Pulumi's dynamic provider process. */
export interface Lifecycle<Inputs extends object, Result extends object = object> {
  /** The last part of the type token. */
  readonly kind: string;
  /** Inputs whose change alone causes no update. */
  readonly ignoreInDiff?: readonly (keyof Inputs)[];
  /** Inputs that only the step itself needs, and that are not stored a second time as outputs. */
  readonly notStored?: readonly (keyof Inputs)[];
  /** Runs in every preview and update. Returns the reasons to refuse. In a preview, any input may be unknown. */
  check?(news: Inputs, olds: Inputs | undefined): string[] | Promise<string[]>;
  /** Asks for an update although no input changed. */
  needsUpdate?(news: Inputs): boolean | Promise<boolean>;
  replaces?(olds: Inputs, news: Inputs): boolean;
  create?(news: Inputs): Promise<Result>;
  update?(olds: Inputs & Result, news: Inputs, id: string): Promise<Result>;
  /** For a refresh: the inputs as they now are out there, or undefined if the thing is gone. */
  read?(olds: Inputs & Result): Promise<Partial<Inputs> | undefined>;
  delete?(olds: Inputs & Result, id: string): Promise<void>;
}

export const isUnknown = (value: unknown): boolean => value === pulumi.runtime.unknownValue;

type Properties = Record<string, unknown>;

/** Where the saved line finds the code. How it compiles TypeScript is no reason to update a step. */
const handlerOf = ({ __provider }: Properties): string | undefined => String(__provider).split('exports.handler')[1];

export function toProvider(lifecycle: Lifecycle<Properties>): pulumi.dynamic.ResourceProvider<Properties, Properties> {
  const { ignoreInDiff: quiet = [], notStored: transient = [] } = lifecycle;
  const stored = (stepId: string, news: Properties, result?: object): Properties => ({
    ...Object.fromEntries(Object.entries(news).filter(([key]) => !transient.includes(key))),
    ...result,
    stepId,
    inputKeys: Object.keys(news),
  });
  return {
    check: async (olds, news) => {
      const reasons = (await lifecycle.check?.(news, Object.keys(olds).length > 0 ? olds : undefined)) ?? [];
      return { inputs: news, failures: reasons.map((reason) => ({ property: '', reason })) };
    },
    diff: async (_id, olds, news) => {
      const keys = [...Object.keys(news), ...(olds.inputKeys as string[])];
      const differs = (key: string): boolean =>
        key === '__provider' ? handlerOf(olds) !== handlerOf(news) : !isDeepStrictEqual(olds[key], news[key]);
      const changed = [...new Set(keys)].filter(
        (key) => !quiet.includes(key) && !transient.includes(key) && differs(key),
      );
      const replaces = lifecycle.replaces?.(olds, news) ? (changed.length > 0 ? changed : ['id']) : [];
      return { changes: changed.length > 0 || ((await lifecycle.needsUpdate?.(news)) ?? false), replaces };
    },
    create: async (news) => {
      const id = randomUUID();
      return { id, outs: stored(id, news, await lifecycle.create?.(news)) };
    },
    update: async (id, olds, news) => ({ outs: stored(id, news, await lifecycle.update?.(olds, news, id)) }),
    read: async (id, olds = {}) => {
      const live = lifecycle.read ? await lifecycle.read(olds) : {};
      return live ? { id, props: { ...olds, ...live } } : {};
    },
    delete: async (id, olds) => {
      await lifecycle.delete?.(olds, id).catch((error: Error) => {
        // The provider process prints the stack of a failed delete, which means nothing to an operator.
        throw Object.assign(error, { stack: '' });
      });
    },
  };
}

/**
 * A delete gets only what was saved, but needs today's credentials, addresses and flags. Every `check` of a run
 * comes before its deletes, so it leaves them here.
 */
export class CurrentRunValues<T extends { readonly key: string }> {
  private readonly values = new Map<string, T>();

  remember(value: T): void {
    this.values.set(value.key, value);
  }

  orSaved(saved: T): T {
    return this.values.get(saved.key) ?? saved;
  }
}
