import { toProvider } from '../../lib/pulumi/lifecycle';

test('a step whose code has moved saves the new line, keeps its result, and does no work', async () => {
  const update = jest.fn(async () => ({ result: 'second' }));
  const provider = toProvider({ kind: 'Drain', create: async () => ({ result: 'first' }), update });
  const { id, outs } = await provider.create({ __provider: 'checkout', size: 1 });
  expect((await provider.diff(id, outs, { __provider: 'checkout', size: 1 })).changes).toBe(false);

  const moved = { __provider: 'package', size: 1 };
  expect(await provider.diff(id, outs, moved)).toEqual({ changes: true, replaces: [] });
  expect((await provider.update(id, outs, moved)).outs).toEqual({ ...outs, __provider: 'package', result: 'first' });
  expect(update).not.toHaveBeenCalled();

  expect((await provider.update(id, outs, { ...moved, size: 2 })).outs).toMatchObject({ size: 2, result: 'second' });
});
