import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Plugin } from './resource';
import { servePlugin } from './serve';

/** Each stand-in, and the SDK whose plugin it replaces. */
const SDKS: Record<string, string> = {
  command: '@pulumi/command',
  tls: '@pulumi/tls',
  proxmoxve: '@muhlba91/pulumi-proxmoxve',
};

async function main([name = '', ...engineArguments]: string[]): Promise<void> {
  const sdk = SDKS[name];
  // The engine may put logging flags before its address.
  const engineAddress = engineArguments.at(-1);
  if (!sdk || !engineAddress) throw new Error(`usage: main.ts <${Object.keys(SDKS).join('|')}> ENGINE_ADDRESS`);

  // Every Pulumi run waits for its plugins to start, so only the one asked for is loaded.
  const { plugin } = createRequire(__filename)(`./${name}`) as { plugin: Plugin };
  const manifest = readFileSync(require.resolve(`${sdk}/package.json`, { paths: ['.', __dirname] }), 'utf8');
  const { version } = JSON.parse(manifest) as { version: string };
  console.log(await servePlugin(plugin, version, engineAddress));
}

main(process.argv.slice(2)).catch((error) => {
  console.error(String(error));
  process.exit(1);
});
