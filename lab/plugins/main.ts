import type { Plugin } from './resource';
import { servePlugin } from './serve';

// Every Pulumi run waits for its plugins to start, so only the one asked for is loaded.
/* eslint-disable @typescript-eslint/no-require-imports */
const STAND_INS: Record<string, () => unknown> = {
  command: (): unknown => require('./command'),
  tls: (): unknown => require('./tls'),
  proxmoxve: (): unknown => require('./proxmoxve'),
};

async function main([name = '', version, ...engineArguments]: string[]): Promise<void> {
  const load = STAND_INS[name];
  // The engine may put logging flags before its address.
  const engineAddress = engineArguments.at(-1);
  if (!load || !version || !engineAddress) {
    throw new Error(`usage: main.ts <${Object.keys(STAND_INS).join('|')}> VERSION ENGINE_ADDRESS`);
  }
  const { plugin } = load() as { plugin: Plugin };
  console.log(await servePlugin(plugin, version, engineAddress));
}

main(process.argv.slice(2)).catch((error) => {
  console.error(String(error));
  process.exit(1);
});
