import execa from 'execa';
import { projectDir } from '../../lab/paths';

// In a process of its own, as the settings are the whole process's.
async function tracesWith(env) {
  const script = `
    require('tsx/cjs');
    require('./lib/pulumi/unofficial/runtime.ts').tuneRuntime();
    const watched = Promise.resolve();
    require('@pulumi/pulumi/runtime/debuggable').debuggablePromise(watched, 'a property');
    const failing = () => new Error('a fault');
    console.log(JSON.stringify({ promise: watched._debugStackTrace, error: failing().stack }));`;
  const { stdout } = await execa(process.execPath, ['--eval', script], { cwd: projectDir, env });
  return JSON.parse(stdout);
}

test("Pulumi keeps no trace of a promise, and the program's errors keep their place", async () => {
  const { promise, error } = await tracesWith({ PULUMI_DEBUG_PROMISE_LEAKS: '' });
  expect(promise).toBe('');
  expect(error).toMatch(/^Error: a fault\n +at failing .*$/);
});

test("Pulumi's debug switch brings back whole traces", async () => {
  const { promise, error } = await tracesWith({ PULUMI_DEBUG_PROMISE_LEAKS: 'true' });
  expect(promise).toContain('debuggablePromise');
  expect(error.split('\n').length).toBeGreaterThan(2);
});

test("the SDK's debug messages, which quote secrets, don't reach the engine, and its other messages do", async () => {
  const script = `
    require('tsx/cjs');
    const { log, runtime } = require('@pulumi/pulumi');
    runtime.resetOptions('project', 'stack', 1, '127.0.0.1:1', '', false, '');
    runtime.getEngine().log = (request, done) => (console.log(request.getMessage()), done());
    require('./lib/pulumi/unofficial/runtime.ts').tuneRuntime();
    log.debug('a reply');
    log.warn('a warning');`;
  expect((await execa(process.execPath, ['--eval', script], { cwd: projectDir })).stdout).toBe('a warning');
});
