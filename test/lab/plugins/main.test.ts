import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { credentials } from '@grpc/grpc-js';
import type { PluginInfo } from '@pulumi/pulumi/proto/plugin_pb';
import { ResourceProviderClient } from '@pulumi/pulumi/proto/provider_grpc_pb';
import { Empty } from 'google-protobuf/google/protobuf/empty_pb';

test('a stand-in prints its port, and answers there with the version that it was given', async () => {
  const main = require.resolve('../../../lab/plugins/main.ts');
  // Nothing is logged, so the engine's address is never dialled.
  const child = spawn(process.execPath, ['--require', 'tsx/cjs', main, 'tls', '5.5.1', '127.0.0.1:0']);
  try {
    const [port] = await once(child.stdout, 'data', { signal: AbortSignal.timeout(20_000) });
    const client = new ResourceProviderClient(`127.0.0.1:${Number(String(port))}`, credentials.createInsecure());
    const info = await promisify<Empty, PluginInfo>(client.getPluginInfo.bind(client))(new Empty());
    client.close();
    expect(info.getVersion()).toBe('5.5.1');
  } finally {
    child.kill();
  }
});
