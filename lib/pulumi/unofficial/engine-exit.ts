// Tried on Pulumi's SDK and engine 3.248.0.

let isWatching = false;

/**
 * Ends Pulumi's dynamic provider when the engine has gone. Plugins run in process groups of their own, so after a kill
 * the provider would carry on with its step, and change nodes at the same time as the next run.
 */
export function exitWithEngine(): void {
  if (isWatching || !process.argv[1]?.includes('dynamic-provider')) return;
  isWatching = true;
  // The engine holds the other end of this pipe, and never writes to it.
  process.stdin.on('end', () => process.exit(1)).resume();
}
