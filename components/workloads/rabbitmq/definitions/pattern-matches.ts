import { runInNewContext } from 'node:vm';
import { compilePattern } from './pattern';
import { identity, type Report } from './report';

export interface QueueName {
  readonly vhost: string;
  readonly name: string;
}

/** Returns the patterns of its vhost's policies that a queue's name matches. */
export type PatternMatches = (queue: QueueName) => readonly string[];

interface Candidate {
  readonly name: string;
  readonly patterns: string[];
}

const BASE_MS = 2000;
// An ordinary pattern tests some tens of thousands of names in a millisecond.
const TESTS_PER_MS = 2000;

/** The text that every match starts with, as far as that is plain to see. */
function fixedStart({ source, ignoreCase }: RegExp): string {
  if (ignoreCase || source.includes('|')) return '';
  return /^\^((?:(?:[\w:-]|\\[./-])(?![*?{]))*)/.exec(source)?.[1]?.replaceAll('\\', '') ?? '';
}

/** The index of the first of the sorted queues whose name is not before `text`. */
function firstFrom(sorted: readonly Candidate[], text: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as Candidate).name < text) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Tests each pattern, once, against the names that it could match. A pattern such as `^(a+)+$` takes twice as long for
 * each letter of a name, so all tests share one deadline. The engines that are always fast lack lookahead, which the
 * common `^(?!amq\.)` needs.
 */
export function matchPatterns(
  policies: readonly { readonly vhost: string; readonly pattern: string; readonly path: string }[],
  queues: readonly QueueName[],
  report: Report,
): PatternMatches {
  if (policies.length === 0) return () => [];
  const matched = new Map<string, string[]>();
  const byVhost = new Map<string, Candidate[]>(queues.map(({ vhost }) => [vhost, []]));
  for (const queue of queues.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const patterns: string[] = [];
    matched.set(identity(queue), patterns);
    byVhost.get(queue.vhost)?.push({ name: queue.name, patterns });
  }

  const distinct = new Map(policies.map((policy) => [identity({ ...policy, name: policy.pattern }), policy]));
  const jobs = [...distinct.values()].flatMap(({ vhost, pattern, path }) => {
    const [regExp, sorted = []] = [compilePattern(pattern), byVhost.get(vhost)];
    if (!regExp) return [];
    const start = fixedStart(regExp);
    const [from, to] = [firstFrom(sorted, start), start ? firstFrom(sorted, `${start}\uFFFF`) : sorted.length];
    return [{ pattern, path, regExp, sorted, from, to }];
  });

  let running = 'definitions';
  const work = (): void => {
    for (const { pattern, path, regExp, sorted, from, to } of jobs) {
      running = path;
      for (const { name, patterns } of sorted.slice(from, to)) if (regExp.test(name)) patterns.push(pattern);
    }
  };
  const tests = jobs.reduce((sum, { from, to }) => sum + to - from, 0);
  try {
    // Only code in a `vm` context can be given a timeout.
    runInNewContext('work()', { work }, { timeout: Math.ceil(BASE_MS + tests / TESTS_PER_MS) });
  } catch {
    report.refuse(`${running}.pattern`, "takes too long to match the queues' names; remove its nested repeats");
  }
  return (queue) => matched.get(identity(queue)) ?? [];
}
