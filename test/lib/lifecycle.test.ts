import { toProvider } from '../../lib/pulumi/lifecycle';

test('a step is updated when its code has moved, but not when it is compiled another way', async () => {
  const provider = toProvider({ kind: 'Any' });
  const inputs = (compiler: string, module: string) => ({
    __provider: `load("${compiler}");exports.handler = () => load("${module}").providerOf("Any");`,
  });
  const { id, outs } = await provider.create(inputs('ts-node/register/transpile-only', './components/providers'));
  expect((await provider.diff(id, outs, inputs('tsx/cjs', './components/providers'))).changes).toBe(false);
  expect((await provider.diff(id, outs, inputs('tsx/cjs', 'proxmox-eksd/providers'))).changes).toBe(true);
});
