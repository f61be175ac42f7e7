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
