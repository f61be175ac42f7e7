// Tried on Pulumi's SDK and engine 3.248.0.
import { join, relative } from 'node:path';

/**
 * Returns the `__provider` input of a dynamic resource, which is the JavaScript that Pulumi's dynamic provider loads.
 * `pulumi.dynamic.Resource` would serialise the whole implementation into the state, twice for each resource, and
 * would later delete with that old copy. This line loads the installed code instead, so a fix reaches existing stacks.
 * The line is saved in state, so a change to it updates every step.
 */
export function providerLoader(kind: string): string {
  const fromSource = __filename.endsWith('.ts');
  const module = fromSource
    ? `./${relative(process.cwd(), join(__dirname, '../../../components/providers'))}`.replaceAll('\\', '/')
    : 'proxmox-eksd/providers';
  return [
    'const load = require("node:module").createRequire(process.cwd() + "/");',
    fromSource ? 'load("tsx/cjs");' : '',
    `exports.handler = () => load(${JSON.stringify(module)}).providerOf(${JSON.stringify(kind)});`,
  ].join('');
}
