import * as pulumi from '@pulumi/pulumi';
import { savedOutputs } from '../../lib/pulumi/outputs';

/** The engine fails with each of `faults` in turn, and then answers. */
async function engineFailingWith(...faults: string[]) {
  const call = jest.fn(() => {
    if (faults.length > 0) throw Object.assign(new Error('gRPC'), { details: faults.shift() });
    return { outputs: { urn: { outputs: { vmId: 401 } } } };
  });
  await pulumi.runtime.setMocks({ newResource: () => ({ id: '', state: {} }), call }, 'project', 'test', false, 'org');
  return call;
}

test('a read that meets the saving of a checkpoint is made again', async () => {
  const call = await engineFailingWith('failed to load checkpoint: EOF', 'failed to load checkpoint: EOF');
  await expect(savedOutputs()).resolves.toEqual([{ vmId: 401 }]);
  expect(call).toHaveBeenCalledTimes(3);
});

test('any other fault ends the read at once', async () => {
  const call = await engineFailingWith('incorrect passphrase');
  await expect(savedOutputs()).rejects.toThrow('incorrect passphrase');
  expect(call).toHaveBeenCalledTimes(1);
});
