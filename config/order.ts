// The order of the entries of `charts` and `operators`, which may wait for each other.
import { crdDependencies } from '../components/workloads/operator/section';
import { inOrder } from '../lib/order';
import type { Problem } from '../lib/schema/problems';
import { applyRule, type Rule } from '../lib/schema/read';
import type { WorkloadStack } from './schema';

const SECTIONS = ['operators', 'charts'] as const;

export interface OrderedEntry {
  /** Its path in the stack file, such as `charts.shop`. */
  readonly path: string;
  readonly section: (typeof SECTIONS)[number];
  readonly name: string;
  /** Whether it comes before the stack's other workloads. */
  readonly first: boolean;
  /** The paths of the entries that it waits for. */
  readonly after: readonly string[];
}

const pathsOf = (stack: WorkloadStack): string[] =>
  SECTIONS.flatMap((section) => Object.keys(stack[section]).map((name) => `${section}.${name}`));

/** An entry never means itself, so a chart can name the operator that has its name. */
const meanings = (typed: string, own: string, paths: readonly string[]): string[] =>
  paths.filter((path) => path === typed || (path !== own && path.endsWith(`.${typed}`)));

/** Each entry with `after` as it was typed. An entry with a bad field is left out, as another rule reports that. */
function typedEntries(stack: WorkloadStack): OrderedEntry[] {
  const read = (section: OrderedEntry['section'], name: string): OrderedEntry[] => {
    const first = section === 'charts' && stack.charts[name]?.first === true;
    return [{ path: `${section}.${name}`, section, name, first, after: [...(stack[section][name]?.after ?? [])] }];
  };
  return SECTIONS.flatMap((section) =>
    Object.keys(stack[section]).flatMap((name) => applyRule(() => read(section, name), stack)),
  );
}

function entriesOf(stack: WorkloadStack): Map<string, OrderedEntry> {
  const typed = typedEntries(stack);
  const paths = typed.map(({ path }) => path);
  const entries = typed.map((entry): [string, OrderedEntry] => {
    const stated = entry.after.flatMap((name) => meanings(name, entry.path, paths));
    const used = entry.section === 'operators' ? crdDependencies(entry.name, stack.operators) : [];
    return [entry.path, { ...entry, after: [...stated, ...used.map((name) => `operators.${name}`)] }];
  });
  return new Map(entries);
}

const sortedPaths = (entries: Iterable<OrderedEntry>): string[] =>
  inOrder(new Map([...entries].map(({ path, after }) => [path, after])));

/** Each entry comes after those that it waits for. */
export function orderedEntries(stack: WorkloadStack): OrderedEntry[] {
  const entries = entriesOf(stack);
  return sortedPaths(entries.values()).flatMap((path) => entries.get(path) ?? []);
}

function* badNames(stack: WorkloadStack): Iterable<Problem> {
  const [paths, entries] = [pathsOf(stack), typedEntries(stack)];
  for (const { path: own, after, first } of entries) {
    for (const [index, typed] of after.entries()) {
      const path = `${own}.after[${index}]`;
      const [meant, other] = meanings(typed, own, paths);
      if (other) {
        yield { path, message: `is ${typed}, which is both a chart and an operator; write ${meant} or ${other}` };
      } else if (!meant) {
        const names = paths.filter((one) => one !== own).join(', ');
        const isImplied = /^(storage|addons|rabbitmq)$/.test(typed) && own.startsWith('charts.');
        const remedy = isImplied
          ? 'remove it, since a chart comes after that section anyway'
          : names
            ? `use one of ${names}`
            : 'remove it';
        yield { path, message: `is ${typed}, which is no other entry of charts or operators; ${remedy}` };
      } else if (first && entries.some((entry) => entry.path === meant && !entry.first)) {
        yield {
          path,
          message: `is ${typed}, which comes after every chart that is first; remove one of after and first`,
        };
      }
    }
  }
}

function* cycles(stack: WorkloadStack): Iterable<Problem> {
  const entries = entriesOf(stack);
  const sorted = new Set(sortedPaths(entries.values()));
  const isStuck = (path: string): boolean => !sorted.has(path);
  const trail: string[] = [];
  let path = [...entries.keys()].find(isStuck);
  while (path && !trail.includes(path)) {
    trail.push(path);
    path = entries.get(path)?.after.find(isStuck);
  }
  const cycle = trail.slice(trail.indexOf(path ?? ''));
  // The operators' own rule reports a cycle that only their CRDs make.
  const stated = typedEntries(stack).find((entry) => cycle.includes(entry.path) && entry.after.length > 0);
  if (!stated) return;
  yield {
    path: `${stated.path}.after`,
    message: `makes a cycle, ${[...cycle, path].join(' after ')}; remove one of these waits`,
  };
}

export const orderRules: Rule<WorkloadStack>[] = [badNames, cycles];
