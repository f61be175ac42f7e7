import type { z } from 'zod';
import { messageOf } from '../../lib/retry';
import type { Values } from './values';

export interface Context {
  /** The resource's name in the program. */
  readonly name: string;
  /** Aborts when the user interrupts the run. */
  readonly signal: AbortSignal;
  /** Shows a line beside the resource while it is being worked on. */
  status(message: string): void;
}

/** One resource type. Its state is its inputs, defaults filled in, plus the outputs that it computes. */
export interface Resource<Inputs extends Values = Values, State extends Inputs = Inputs> {
  /** The schema is strict, so an argument that the stand-in doesn't model is an error. */
  readonly inputs: z.ZodType<Inputs> & Pick<z.ZodObject, 'shape'>;
  /** The outputs that aren't known until the resource exists. */
  readonly computed: readonly string[];
  /** Whether a change of this input needs a new resource. */
  replacesOn(input: string): boolean;
  /** Whether a replacement begins by deleting the old resource. */
  readonly deletesFirst?: boolean;
  /** Inputs that keep their value when the program stops stating them. */
  readonly keptIfUnset?: readonly string[];
  /** Whether the resource has to be replaced even if no input says so. */
  isDue?(planned: Values, state: State): boolean;
  /** Throws if the real plugin could not read this saved state. */
  checkState?(state: Values): void;
  /** Returns the state without the computed values that are nested in inputs. */
  inputsOf?(state: State): Values;
  /** Returns the saved inputs as a refresh changes them. The engine reuses them where changes are ignored. */
  refreshInputs?(saved: Values, state: State): Values;
  /** Corrects the preview of a creation or, given the state, of an update. Any planned value may be unknown. */
  preview?(planned: Values, state?: State): Values;

  create(inputs: Inputs, context: Context): Promise<{ id: string; state: State }>;
  /** By default, new inputs are only recorded. */
  update?(inputs: Inputs, state: State, context: Context): Promise<State>;
  /** Returns undefined if the resource is gone. By default, the state stays as it is. */
  read?(state: State): Promise<State | undefined>;
  delete?(state: State, context: Context): Promise<void>;
}

/** Takes the provider's configuration, and returns its resources by type token. */
export type Plugin = (config: Values) => Record<string, Resource>;

/** A failure after which the engine records the resource anyway, and updates it in the next run. */
export class PartialFailure extends Error {
  constructor(
    cause: unknown,
    readonly id: string,
    readonly state: Values,
  ) {
    super(messageOf(cause), { cause });
  }
}
