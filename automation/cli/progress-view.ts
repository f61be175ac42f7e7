// Shows a run's progress: as a live view at a terminal, and as plain lines in a log.
import logUpdate from 'log-update';
import type { Progress } from '../progress';

const QUIET_MS = 30_000;
const FRAME_MS = 100;
const MAX_REMINDED = 4;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

/** What is happening to one subject, such as a node. */
interface Row {
  readonly subject: string;
  readonly node: Progress['node'];
  /** The activities under way, by URN. */
  readonly running: Map<string | undefined, { readonly activity: string; readonly since: number }>;
  readonly seen: Set<string>;
  outcome?: 'done' | 'failed';
  failedActivity?: string;
}

interface Phase {
  readonly title: string;
  readonly since: number;
  readonly rows: Map<string, Row>;
  steps?: Progress['steps'];
}

export function duration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

const newestOf = ({ running }: Row): { activity: string; since: number } | undefined => [...running.values()].at(-1);

const rowText = ({ subject, node }: Row, state: string): string =>
  `${subject}: ${state}${node && node.total > 1 ? ` (node ${node.number} of ${node.total})` : ''}`;

/** Sorts the nodes' rows into the plan's order, and leaves the other rows where they are. */
function inPlanOrder(rows: readonly Row[]): Row[] {
  const nodes = rows.filter(({ node }) => node).sort((a, b) => (a.node?.number ?? 0) - (b.node?.number ?? 0));
  let next = 0;
  return rows.map((row) => (row.node ? (nodes[next++] ?? row) : row));
}

const stepsText = ({ steps }: Phase): string[] => (steps ? [`${steps.done} of ${steps.total} steps done`] : []);

/** Follows the events of a run. A subclass decides how they look. */
export abstract class ProgressView {
  protected phase?: Phase;
  private readonly messages = new Set<string>();

  /** Prints a line that stays. */
  abstract print(text: string): void;
  protected abstract phaseStarted(phase: Phase): void;
  protected abstract phaseEnded(phase: Phase): void;
  protected rowChanged?(text: string): void;

  show(progress: Progress): void {
    const { kind, message, subject, steps } = progress;
    if (kind === 'phase') {
      this.endPhase();
      this.phase = { title: message, since: Date.now(), rows: new Map() };
      return this.phaseStarted(this.phase);
    }
    if (this.phase && steps) this.phase.steps = steps;
    if (this.phase && subject) return this.track(this.phase, subject, progress);
    if ((kind !== 'info' && kind !== 'warning') || this.messages.has(message)) return;
    this.messages.add(message);
    this.print(kind === 'warning' ? `warning: ${message}` : message);
  }

  /** Keeps the view from repeating messages that the operator has just read, such as the plan's warnings. */
  markAsRead(messages: readonly string[]): void {
    for (const message of messages) this.messages.add(message);
  }

  /** Leaves the stream to other output, until the next phase starts. */
  endPhase(): void {
    if (this.phase) this.phaseEnded(this.phase);
    this.phase = undefined;
  }

  private track({ rows }: Phase, subject: string, { kind, urn, activity, node }: Progress): void {
    const row: Row = rows.get(subject) ?? { subject, node, running: new Map(), seen: new Set() };
    rows.set(subject, row);
    if (!activity) {
      row.outcome = 'done';
      if (node) this.rowChanged?.(rowText(row, 'done'));
    } else if (kind === 'started') {
      if (row.outcome === 'done') row.outcome = undefined;
      row.running.set(urn, { activity, since: Date.now() });
      if (!row.seen.has(activity)) this.rowChanged?.(rowText(row, activity));
      row.seen.add(activity);
    } else {
      row.running.delete(urn);
      if (kind !== 'failed') return;
      row.outcome = 'failed';
      row.failedActivity = activity;
      this.rowChanged?.(rowText(row, `failed while ${activity}`));
    }
  }
}

/** One line with the time for each new activity, and a reminder when there has been none for a while. */
class LogView extends ProgressView {
  private readonly started = Date.now();
  private reminder?: NodeJS.Timeout;

  constructor(private readonly stream: NodeJS.WriteStream) {
    super();
  }

  print(text: string): void {
    this.stream.write(`${new Date(Date.now() - this.started).toISOString().slice(11, 19)} ${text}\n`);
    this.reminder?.refresh();
  }

  protected override rowChanged(text: string): void {
    this.print(text);
  }

  protected phaseStarted(phase: Phase): void {
    this.print(phase.title);
    this.reminder = setInterval(() => this.remind(phase), QUIET_MS);
  }

  protected phaseEnded(): void {
    clearInterval(this.reminder);
    this.reminder = undefined;
  }

  private remind(phase: Phase): void {
    const busy = [...phase.rows.values()].filter(({ running }) => running.size > 0);
    const named = busy.slice(0, MAX_REMINDED).map((row) => `${row.subject}: still ${newestOf(row)?.activity}`);
    const more = busy.length > MAX_REMINDED ? [`${busy.length - MAX_REMINDED} more`] : [];
    const parts = busy.length > 0 ? [...named, ...more] : [`${phase.title}: still running`];
    this.print([...parts, ...stepsText(phase)].join('; '));
  }
}

/** One row for each subject, redrawn in place. The last frame of a phase stays on the screen. */
class LiveView extends ProgressView {
  private readonly draw: logUpdate.LogUpdate;
  private timer?: NodeJS.Timeout;

  constructor(private readonly stream: NodeJS.WriteStream) {
    super();
    // A hidden cursor would stay hidden if this process were killed.
    this.draw = logUpdate.create(stream, { showCursor: true });
  }

  print(text: string): void {
    this.draw.clear();
    this.stream.write(`${text}\n`);
  }

  protected phaseStarted(phase: Phase): void {
    this.draw(this.frame(phase));
    this.timer = setInterval(() => this.draw(this.frame(phase)), FRAME_MS);
  }

  protected phaseEnded(phase: Phase): void {
    clearInterval(this.timer);
    this.draw(this.frame(phase, true));
    this.draw.done();
  }

  private frame(phase: Phase, isLast = false): string {
    const now = Date.now();
    const rowLine = (row: Row): string => {
      const newest = newestOf(row);
      if (row.outcome === 'failed') return `✗ ${rowText(row, `failed while ${row.failedActivity}`)}`;
      if (row.outcome === 'done') return `✓ ${rowText(row, 'done')}`;
      if (!newest || isLast) return `· ${rowText(row, isLast ? 'not finished' : 'waiting')}`;
      const spinner = SPINNER[Math.floor(now / FRAME_MS) % SPINNER.length];
      return `${spinner} ${rowText(row, newest.activity)}, ${duration(now - newest.since)}`;
    };
    // Lines that scroll off the screen can't be redrawn, so the least urgent rows are left out.
    const urgency = (row: Row): number => (row.outcome === 'failed' ? 3 : row.outcome ? 0 : newestOf(row) ? 2 : 1);
    const rows = inPlanOrder([...phase.rows.values()]);
    const room = Math.max((this.stream.rows || 24) - 3, 1);
    const shown = new Set([...rows].sort((a, b) => urgency(b) - urgency(a)).slice(0, room));
    const lines = [
      `${phase.title}: ${[...(isLast ? [] : stepsText(phase)), duration(now - phase.since)].join(', ')}`,
      ...rows.filter((row) => shown.has(row)).map((row) => `  ${rowLine(row)}`),
      ...(rows.length > room ? [`  and ${rows.length - room} more`] : []),
    ];
    return lines.map((line) => line.slice(0, this.stream.columns || 80)).join('\n');
  }
}

export function progressViewFor(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): ProgressView {
  // Some CI systems give a job a terminal, but keep every frame in its log.
  return stream.isTTY && env.TERM !== 'dumb' && !env.CI ? new LiveView(stream) : new LogView(stream);
}
