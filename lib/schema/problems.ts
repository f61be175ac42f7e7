import { RunError } from '@pulumi/pulumi';

export interface Problem {
  /** As the user typed it, such as `pools.cp.count`. */
  readonly path: string;
  /** What is wrong, then the remedy. */
  readonly message: string;
}

/** Bad input. Pulumi prints a RunError without a stack trace. */
export class SettingsError extends RunError {
  constructor(
    subject: string,
    readonly problems: readonly Problem[],
  ) {
    const count = problems.length === 1 ? 'a problem' : `${problems.length} problems`;
    super([`${subject} has ${count}:`, ...problems.map(({ path, message }) => `  - ${path}: ${message}`)].join('\n'));
  }
}

export function refuse(subject: string, problems: readonly Problem[]): void {
  if (problems.length > 0) throw new SettingsError(subject, problems);
}

export function under(prefix: string, problems: Iterable<Problem>): Problem[] {
  return [...problems].map(({ path, message }) => ({ path: `${prefix}.${path}`, message }));
}

/** A value that only one holder may have. */
export interface Allocation {
  readonly value: string | number;
  readonly holder: string;
  readonly path: string;
}

/** One problem for each pair of settings that collide, however many of their values do. */
export function collisions(what: string, holdings: readonly Allocation[]): Problem[] {
  const firsts = new Map<string | number, Allocation>();
  const problems = new Map<string, Problem>();
  for (const holding of holdings) {
    const { value, holder, path } = holding;
    const first = firsts.get(value);
    if (!first) firsts.set(value, holding);
    else if (!problems.has(`${first.path} ${path}`)) {
      const message = `${holder} would get ${what} ${value}, which ${first.holder} has (${first.path}); change one of them`;
      problems.set(`${first.path} ${path}`, { path, message });
    }
  }
  return [...problems.values()];
}
