import * as pulumi from '@pulumi/pulumi';
import { StackClient } from '../../automation';
import { warnOfSecretCache } from '../../config/secret-cache';
import { declare } from '../support/program';

test.each([
  [{ PULUMI_CONFIG_PASSPHRASE: 'a passphrase' }, 'true'],
  [{ PULUMI_CONFIG_PASSPHRASE_FILE: 'passphrase.txt' }, 'true'],
  [{ PULUMI_CONFIG_PASSPHRASE: 'a passphrase', PULUMI_DISABLE_SECRET_CACHE: 'false' }, 'false'],
  [{}, undefined],
])('with %j, the client sets PULUMI_DISABLE_SECRET_CACHE to %s', (env, value) => {
  jest.replaceProperty(process, 'env', {});
  expect(new StackClient({ stack: 'prod', env }).env.PULUMI_DISABLE_SECRET_CACHE).toBe(value);
});

test.each([
  [6, {}, 0],
  [100, {}, 1],
  [100, { PULUMI_DISABLE_SECRET_CACHE: 'true' }, 0],
])('a program with %d nodes and the variables %j gives %d warnings', async (nodes, env, count) => {
  jest.replaceProperty(process, 'env', env);
  const warn = jest.spyOn(pulumi.log, 'warn').mockResolvedValue();
  await declare(() => warnOfSecretCache(nodes));
  expect(warn).toHaveBeenCalledTimes(count);
  warn.mockRestore();
});
