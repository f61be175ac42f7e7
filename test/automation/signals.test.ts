// A signal that has a handler waits for synchronous work, so none may have one while a stack file is checked.
import { readFileSync } from 'node:fs';
import { StackClient } from '../../automation';
import { watch } from '../../automation/cli/watch';
import { project } from './fixture';

jest.mock('proper-lockfile', () => {
  throw new Error('The lock was loaded, with its signal handlers.');
});

test('every verb checks the stack file before it loads the lock', async () => {
  const dev = readFileSync('Pulumi.dev.yaml', 'utf8');
  const bad = new StackClient({ stack: 'prod', dir: project(dev.replace('count: 1', 'count: many')) });
  for (const run of [
    () => bad.settings(),
    () => bad.up(),
    () => bad.scale('worker', 2),
    () => bad.restore({ node: 'a' }),
  ]) {
    await expect(run()).rejects.toMatchObject({ code: 'bad-config' });
  }
  await expect(new StackClient({ stack: 'prod', dir: project(dev) }).up()).rejects.toThrow('The lock was loaded');
});

test('a command handles signals from its first progress to its end', async () => {
  jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  const handlers = () => process.listenerCount('SIGINT') + process.listenerCount('SIGTERM');
  const before = handlers();
  await watch(({ signal, onProgress }) => {
    expect(handlers()).toBe(before);
    onProgress({ stack: 'prod', kind: 'phase', message: 'Previewing prod' });
    process.listeners('SIGTERM').at(-1)('SIGTERM');
    expect(signal.aborted).toBe(true);
    return Promise.resolve();
  });
  expect(handlers()).toBe(before);
  jest.restoreAllMocks();
});
