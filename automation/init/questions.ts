import type { z } from 'zod';
import type { Problem } from '../../lib/schema/problems';
import { ConfigError } from '../client/errors';
import { flagOf, type OptionName } from './options';

export interface Choice<T> {
  readonly name: string;
  readonly value: T;
}

/** A person at a terminal. */
export interface Prompts {
  select<T>(message: string, choices: readonly Choice<T>[], suggestion?: T): Promise<T>;
  /** `objection` returns what is wrong with an answer, which is then asked for again. */
  input(message: string, objection: (text: string) => string | undefined, suggestion?: string): Promise<string>;
  secret(message: string): Promise<string>;
  tell(text: string): void;
}

/** Asks a person if there is one. Otherwise it takes each suggestion, and collects the questions that have none. */
export class Questions {
  private readonly problems: Problem[] = [];

  constructor(private readonly prompts?: Prompts) {}

  async choose<T>(
    option: OptionName,
    what: string,
    choices: readonly Choice<T>[],
    suggestion?: T,
  ): Promise<T | undefined> {
    if (choices.length === 1) return choices[0]?.value;
    if (this.prompts) return this.prompts.select(`Choose ${what}`, choices, suggestion);
    const names = choices.map(({ name }) => name).join('; ');
    return suggestion ?? this.refuse(option, `is missing; choose ${what} from: ${names}`);
  }

  async enter<T>(option: OptionName, what: string, field: z.ZodType<T>, suggestion?: string): Promise<T | undefined> {
    const objection = (text: string): string | undefined => field.safeParse(text.trim()).error?.issues[0]?.message;
    const text = this.prompts ? await this.prompts.input(`Enter ${what}`, objection, suggestion) : suggestion;
    return text === undefined ? this.refuse(option, `is missing; give ${what}`) : field.parse(text.trim());
  }

  refuse(option: OptionName, message: string): undefined {
    const path = flagOf(option);
    if (!this.problems.some((known) => known.path === path && known.message === message))
      this.problems.push({ path, message });
  }

  /** Throws one error with all that is missing or wrong so far. */
  settle(): void {
    if (this.problems.length > 0) throw new ConfigError('The request', this.problems);
  }
}
