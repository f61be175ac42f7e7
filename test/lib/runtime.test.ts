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

function inProgram(body: string) {
  const script = `
    require('tsx/cjs');
    require('./lib/pulumi/unofficial/late-serializer.ts');
    require('./lib/pulumi/unofficial/runtime.ts').tuneRuntime();
    const pulumi = require('@pulumi/pulumi');
    (async () => { ${body} })().then((result) => console.log(JSON.stringify(result)));`;
  return execa(process.execPath, ['--eval', script], { cwd: projectDir }).then(({ stdout }) => JSON.parse(stdout));
}

test("a resource's output is the same whether it is first read before or after the engine answers", async () => {
  const outputs = await inProgram(`
    const state = { early: 1, late: pulumi.secret(2), replaced: 3 };
    await pulumi.runtime.setMocks({ newResource: () => ({ id: 'id', state }) }, 'project', 'stack', true);
    const inputs = { early: undefined, late: undefined, unknown: undefined, replaced: undefined };
    const resource = new pulumi.CustomResource('test:index:Thing', 'thing', inputs);
    const { early } = resource;
    resource.replaced = pulumi.output('own');
    await resource.urn.promise();
    await new Promise((resolve) => setTimeout(resolve, 100));
    const describe = async (key, output = resource[key]) =>
      [await output.promise(), await output.isKnown, await output.isSecret, output.resources().has(resource)];
    return [early === resource.early, ...(await Promise.all(Object.keys(inputs).map((key) => describe(key))))];`);
  // Each row has the value, and whether it is known, is secret and depends on the resource.
  expect(outputs).toEqual([
    true,
    [1, true, false, true],
    [2, true, true, true],
    [null, false, false, true],
    ['own', true, false, false],
  ]);
});

test('resources get no stack trace, and TypeScript is loaded only once a function is serialized', async () => {
  const seen = await inProgram(`
    const isLoaded = () => Object.keys(require.cache).some((file) => file.endsWith('/typescript.js'));
    const before = { trace: pulumi.Resource.stackTrace(0), isLoaded: isLoaded() };
    const { text } = await pulumi.runtime.serializeFunction(() => 'kept');
    return [before, isLoaded(), text];`);
  expect(seen).toEqual([{ trace: [], isLoaded: false }, true, expect.stringContaining("'kept'")]);
});
