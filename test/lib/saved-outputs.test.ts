import * as pulumi from '@pulumi/pulumi';
import { savedOutputsByUrn } from '../../lib/pulumi/outputs';

/** The engine fails with each of `errors` in turn, and then answers. */
async function engineFailingWith(...errors: string[]) {
  const call = jest.fn(() => {
    if (errors.length > 0) throw Object.assign(new Error('gRPC'), { details: errors.shift() });
    return { outputs: { urn: { outputs: { vmId: 401 } } } };
  });
  await pulumi.runtime.setMocks({ newResource: () => ({ id: '', state: {} }), call }, 'project', 'test', false, 'org');
  return call;
}

test('a read is retried if the engine is just saving the state', async () => {
  const call = await engineFailingWith('failed to load checkpoint: EOF', 'failed to load checkpoint: EOF');
  await expect(savedOutputsByUrn()).resolves.toEqual(new Map([['urn', { vmId: 401 }]]));
  expect(call).toHaveBeenCalledTimes(3);
});

test('any other error fails the read at once', async () => {
  const call = await engineFailingWith('incorrect passphrase');
  await expect(savedOutputsByUrn()).rejects.toThrow('incorrect passphrase');
  expect(call).toHaveBeenCalledTimes(1);
});
