import { redact } from '../../../../lib/redact';
import type { Problem } from '../../../../lib/schema/problems';

const EXAMPLES = 3;

export interface Named {
  readonly name: string;
  readonly vhost?: string;
}

/**
 * Collects the problems and the changes. Messages may quote names but never values, because any value could be a
 * secret.
 */
export class Report {
  readonly problems: Problem[] = [];
  private readonly subjectsByChange = new Map<string, Set<string>>();

  refuse(path: string, message: string): undefined {
    this.problems.push({ path, message });
    return undefined;
  }

  change(what: string, subject: string): void {
    this.subjectsByChange.set(what, (this.subjectsByChange.get(what) ?? new Set<string>()).add(subject));
  }

  get changes(): string[] {
    return [...this.subjectsByChange].map(([what, subjects]) => {
      const more = subjects.size > EXAMPLES ? ` and ${subjects.size - EXAMPLES} more` : '';
      return `${what}: ${[...subjects].slice(0, EXAMPLES).join(', ')}${more}`;
    });
  }
}

// Shovels and upstreams are often named after their URI, password included.
const printable = (text: string): string => redact(text.slice(0, 1000), { isOneValue: true }).slice(0, 100);

export const quote = (name: string): string => JSON.stringify(printable(name));
export const child = (path: string, key: string): string => `${path}.${printable(key).replace(/\p{Cc}/gu, ' ')}`;
export const label = ({ name, vhost = '/' }: Named): string =>
  quote(name) + (vhost === '/' ? '' : ` in ${quote(vhost)}`);
export const identity = ({ name, vhost }: Named): string => JSON.stringify([vhost, name]);
