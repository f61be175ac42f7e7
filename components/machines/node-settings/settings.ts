import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import { freeForm, parsed } from '../../../lib/schema/fields';

// To apt, a name that ends in a hyphen means "remove this package".
const aptPackage = parsed((text) => {
  const [, name, version] = /^([a-z0-9][a-z0-9+.-]*[a-z0-9+])(?:\s*=\s*(\d[\w.+~:-]*\*?))?$/i.exec(text) ?? [];
  return name?.toLowerCase().concat(version ? `=${version}` : '');
}, 'one apt package for each entry, as NAME or NAME=VERSION');

// The kernel makes no difference between a hyphen and an underscore.
const kernelModule = parsed(
  (text) => /^(\w[\w-]{0,54})(?:\.ko)?$/.exec(text)?.[1]?.replaceAll('-', '_'),
  "one module's name for each entry, with no path or parameters, such as iscsi_tcp",
);

export const nodeSettingsSchema = z.object({
  /** The [apt packages](nodes.md#packages) to install on each node, each as `NAME` or `NAME=VERSION`. */
  packages: edit('live', z.array(aptPackage).default([])),
  /** The [kernel modules](nodes.md#kernel-modules) that each node loads, now and at every boot. */
  kernelModules: edit('live', z.array(kernelModule).default([])),
  /** The [sysctls](nodes.md#sysctls) to set on each node, such as `vm.max_map_count: 262144`. */
  sysctls: edit('live', freeForm),
});

export type TypedSettings = z.output<typeof nodeSettingsSchema>;

export const packageName = (entry: string): string => entry.replace(/=.*/, '');
