import { setFlagsFromString } from 'node:v8';

/** Settings of the whole process, which a program may choose and a library may not. */
export function tuneRuntime(): void {
  // Pulumi renders four stack traces for each property of each resource, which only this switch ever shows.
  if (!process.env.PULUMI_DEBUG_PROMISE_LEAKS) Error.stackTraceLimit = 1;
  // On a large machine, V8 would let the heap grow to four times what is in use before it collects again.
  setFlagsFromString('--heap-growing-percent=20');
}
