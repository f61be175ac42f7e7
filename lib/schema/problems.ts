import { RunError } from '@pulumi/pulumi';

export interface Problem {
  /** Where in the settings the problem is, such as `pools.cp.count`. */
  readonly path: string;
  /** Says what is wrong, then the remedy. */
  readonly message: string;
}

const MAX_LISTED = 100;

export function problemsText(subject: string, problems: readonly Problem[]): string {
  const count = problems.length === 1 ? 'a problem' : `${problems.length} problems`;
  const lines = problems.slice(0, MAX_LISTED).map(({ path, message }) => `  - ${path}: ${message}`);
  const rest = problems.length > MAX_LISTED ? [`  and ${problems.length - MAX_LISTED} more`] : [];
  return [`${subject} has ${count}:`, ...lines, ...rest].join('\n');
}

/** Bad input. Pulumi prints a RunError without a stack trace. */
export class SettingsError extends RunError {
  constructor(
    subject: string,
    readonly problems: readonly Problem[],
  ) {
    super(problemsText(subject, problems));
  }
}

/** Throws if there is any problem. */
export function refuse(subject: string, problems: readonly Problem[]): void {
  if (problems.length > 0) throw new SettingsError(subject, problems);
}

/** Puts `prefix` before the path of each problem. */
export function under(prefix: string, problems: Iterable<Problem>): Problem[] {
  return [...problems].map(({ path, message }) => ({ path: `${prefix}.${path}`, message }));
}

/** A value that only one holder may have, such as an address or a VMID. */
export interface Allocation {
  readonly value: string | number;
  readonly holder: string;
  readonly path: string;
}

/** Returns one problem for each pair of settings that collide, however many of their values do. */
export function collisions(what: string, allocations: readonly Allocation[]): Problem[] {
  const firsts = new Map<string | number, Allocation>();
  const problems = new Map<string, Problem>();
  for (const allocation of allocations) {
    const { value, holder, path } = allocation;
    const first = firsts.get(value);
    if (!first) firsts.set(value, allocation);
    else if (!problems.has(`${first.path} ${path}`)) {
      const message = `${holder} would get ${what} ${value}, which ${first.holder} has (${first.path}); change one of them`;
      problems.set(`${first.path} ${path}`, { path, message });
    }
  }
  return [...problems.values()];
}
