const REMINDER_MS = 30_000;

/** Writes to stderr, since stdout belongs to the command that the lab runs. */
export function say(message: string): void {
  process.stderr.write(`${message}\n`);
}

/** Announces a long step, and keeps reporting that it is still running. */
export async function withProgress<T>(step: string, work: () => Promise<T>): Promise<T> {
  const started = Date.now();
  const elapsed = (): string => `${Math.round((Date.now() - started) / 1000)} s`;
  say(`${step} ...`);
  const reminder = setInterval(() => say(`${step} ... ${elapsed()}`), REMINDER_MS);
  try {
    const result = await work();
    say(`${step}: done in ${elapsed()}`);
    return result;
  } finally {
    clearInterval(reminder);
  }
}

export function formatTable(rows: readonly (readonly string[])[]): string {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const format = (row: readonly string[]): string => row.map((cell, column) => cell.padEnd(width(column))).join('  ');
  return rows.map((row) => `  ${format(row).trimEnd()}`).join('\n');
}
