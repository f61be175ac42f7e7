import { say } from '../lab/progress';

export interface Row {
  readonly measure: string;
  readonly ours: string;
  readonly against: string;
  readonly result: string;
  readonly target: string;
  readonly isMet: boolean;
}

export interface Report {
  readonly rows: readonly Row[];
  /** Markdown that says where the time went. */
  readonly profile: string;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = sorted.slice(Math.floor((sorted.length - 1) / 2), Math.floor(sorted.length / 2) + 1);
  return middle.reduce((sum, value) => sum + value, 0) / middle.length;
}

export const times = (ratio: number): string => `${ratio.toFixed(2)}×`;

/** The measurements of one side of a comparison. */
export class Series {
  private readonly values: number[] = [];

  constructor(
    private readonly name: string,
    private readonly unit: 's' | 'MiB' = 's',
  ) {}

  get median(): number {
    return median(this.values);
  }

  add(value: number): void {
    this.values.push(value);
    say(`${this.name}: ${this.rounded(value)} ${this.unit}`);
  }

  async time<T>(work: () => Promise<T>): Promise<T> {
    const started = performance.now();
    const result = await work();
    this.add((performance.now() - started) / 1000);
    return result;
  }

  toString(): string {
    const range = [Math.min, Math.max].map((pick) => this.rounded(pick(...this.values)));
    return `${this.rounded(this.median)} ${this.unit} (${range.join('–')})`;
  }

  private rounded(value: number): string {
    return value.toFixed(this.unit === 's' ? 1 : 0);
  }
}

/** Builds a row that checks that `ours` is at most `limit` times `other`. `name` labels `other`. */
export function ratioRow(measure: string, ours: Series, name: string, other: Series, limit: number): Row {
  const ratio = ours.median / other.median;
  const sides = { ours: ours.toString(), against: `${name}: ${other.toString()}` };
  return { measure, ...sides, result: times(ratio), target: `≤ ${limit}×`, isMet: ratio <= limit };
}

export function markdownTable(head: readonly string[], rows: readonly (readonly string[])[]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function formatReport(reports: readonly Report[]): string {
  const rows = reports
    .flatMap((report) => report.rows)
    .map((row) => [row.measure, row.ours, row.against, row.result, row.target, row.isMet ? 'yes' : 'NO']);
  const table = markdownTable(['Measure', 'Ours', 'Against', 'Result', 'Target', 'Met'], rows);
  return [table, ...reports.map(({ profile }) => profile)].join('\n\n');
}
