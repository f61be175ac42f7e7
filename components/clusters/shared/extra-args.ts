// What the stack does with the `extraArgs` of Kubernetes' programs. flags/ knows which of them the programs accept.
import { type Problem, under } from '../../../lib/schema/problems';
import { applyRule } from '../../../lib/schema/read';
import { type FlagContext, flagProblems, type Flags, type Program, resolveFiles, valuesOf } from './flags';
import type { CommonSettings } from './settings';

type WithFlags<P extends Program> = Record<P, { readonly extraArgs: Flags }> & Pick<CommonSettings, 'files'>;

export interface Flag {
  readonly name: string;
  readonly value: string;
}

/** Lists the flags in order, and a repeated flag once for each of its values. */
export const listFlags = (...sets: Flags[]): Flag[] =>
  sets.flatMap((set) =>
    Object.entries(set).flatMap(([name, given]) => valuesOf(given).map((value) => ({ name, value }))),
  );

export const commandLineOf = (...sets: Flags[]): string[] =>
  listFlags(...sets).map(({ name, value }) => `--${name}=${value}`);

/** Returns a program's `extraArgs` as the node gets them, with the path of each file of `cluster.files`. */
export const extraArgsOf = <P extends Program>(settings: WithFlags<NoInfer<P>>, program: P): Flags =>
  resolveFiles(program, settings[program].extraArgs, Object.keys(settings.files));

export function refusesAnonymous({ apiServer }: Pick<CommonSettings, 'apiServer'>): boolean {
  const value = valuesOf(apiServer.extraArgs['anonymous-auth']).at(-1);
  // These are the spellings that Go's ParseBool reads as false.
  return /^(false|f|0)$/i.test(value ?? '');
}

/** `managed` lists the flags that the stack sets itself, for each program that the distribution has. */
export function extraArgsProblems<P extends Program>(
  settings: WithFlags<NoInfer<P>>,
  managed: Record<P, readonly string[]>,
  context: () => Omit<FlagContext, 'files'>,
): Problem[] {
  function* problemsOf(program: P): Iterable<Problem> {
    const { extraArgs } = settings[program];
    const names = Object.keys(extraArgs);
    for (const path of names.filter((name) => managed[program].includes(name))) {
      yield { path, message: "is set from the cluster's other settings; remove it" };
    }
    const others = names
      .filter((name) => !managed[program].includes(name))
      .flatMap((name) => applyRule(() => [[name, extraArgs[name] ?? ''] as const], name));
    yield* flagProblems(program, Object.fromEntries(others), {
      ...context(),
      files: () => Object.keys(settings.files),
    });
  }
  const programs = Object.keys(managed) as P[];
  return programs.flatMap((program) => under(`${program}.extraArgs`, applyRule(problemsOf, program)));
}
