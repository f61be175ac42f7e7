import { setFlagsFromString } from 'node:v8';

/** Pulumi renders and keeps four stack traces for each property of each resource, which only a debug switch shows. */
function skipPromiseTraces(): void {
  const render = Error.prepareStackTrace.bind(Error);
  Error.stackTraceLimit = 1;
  Error.prepareStackTrace = (error, frames): unknown =>
    frames[0]?.getFunctionName() === 'debuggablePromise' ? '' : render(error, frames);
}

/** Settings of the whole process, which a program may choose and a library may not. */
export function tuneRuntime(): void {
  if (!process.env.PULUMI_DEBUG_PROMISE_LEAKS) skipPromiseTraces();
  // On a large machine, V8 would let the heap grow to four times what is in use before it collects again.
  setFlagsFromString('--heap-growing-percent=20');
}
