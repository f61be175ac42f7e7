// Tried on Pulumi's SDK 3.248.0. If the SDK renames `debuggablePromise` or `callsites`, runs only get slower.
import { setFlagsFromString } from 'node:v8';
import { Resource } from '@pulumi/pulumi';
import { type LogRequest, LogSeverity } from '@pulumi/pulumi/proto/engine_pb';
import { getEngine } from '@pulumi/pulumi/runtime/settings';
import { makeOutputsWhenRead } from './lazy-outputs';

interface EngineLog {
  log: (request: LogRequest, done: () => void) => void;
}

/**
 * The SDK's debug messages quote the engine's replies, which hold secrets in plain text, and one is the whole state.
 * The engine would copy them to every event log, even without `--debug`.
 */
function dropDebugMessages(): void {
  const engine = getEngine() as EngineLog | undefined;
  if (!engine) return;
  const send = engine.log.bind(engine);
  engine.log = (request, done): void => (request.getSeverity() === LogSeverity.DEBUG ? done() : send(request, done));
}

/** Pulumi renders and keeps four stack traces for each property of each resource, which only a debug switch shows. */
function skipPromiseTraces(): void {
  const render = Error.prepareStackTrace.bind(Error);
  Error.stackTraceLimit = 1;
  Error.prepareStackTrace = (error, frames): unknown =>
    frames[0]?.getFunctionName() === 'debuggablePromise' ? '' : render(error, frames);
}

/** The state would hold a stack trace for each resource, and the engine writes the whole state twice for each change. */
const skipResourceTraces = (): void => void Object.assign(Resource, { callsites: () => [] });

/** These settings affect the whole process, so only the program calls this, and never a component. */
export function tuneRuntime(): void {
  dropDebugMessages();
  makeOutputsWhenRead();
  skipResourceTraces();
  if (!process.env.PULUMI_DEBUG_PROMISE_LEAKS) skipPromiseTraces();
  // On a large machine, V8 would let the heap grow to four times what is in use before it collects again.
  setFlagsFromString('--heap-growing-percent=20');
}
