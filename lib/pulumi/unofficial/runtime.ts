// Tried on Pulumi's SDK 3.248.0. If the SDK renames `debuggablePromise`, previews only get slower.
import { setFlagsFromString } from 'node:v8';

/** Pulumi renders and keeps four stack traces for each property of each resource, which only a debug switch shows. */
function skipPromiseTraces(): void {
  const render = Error.prepareStackTrace.bind(Error);
  Error.stackTraceLimit = 1;
  Error.prepareStackTrace = (error, frames): unknown =>
    frames[0]?.getFunctionName() === 'debuggablePromise' ? '' : render(error, frames);
}

/** These settings affect the whole process, so only the program calls this, and never a component. */
export function tuneRuntime(): void {
  if (!process.env.PULUMI_DEBUG_PROMISE_LEAKS) skipPromiseTraces();
  // On a large machine, V8 would let the heap grow to four times what is in use before it collects again.
  setFlagsFromString('--heap-growing-percent=20');
}
