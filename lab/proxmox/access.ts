import { ApiError } from './errors';

/** Privileges by path. A path passes them on to those below it, unless these have an entry of their own. */
export type Grants = Record<string, string[]>;

const CONFIG_AREAS = ['CDROM', 'CPU', 'Cloudinit', 'Disk', 'HWType', 'Memory', 'Network', 'Options'];
const FOR_DISKS = ['Datastore.AllocateSpace', 'Datastore.Audit'];
const FOR_IMAGES = ['Datastore.Allocate', 'Datastore.AllocateTemplate', 'Datastore.Audit'];

/** The least that building a cluster takes on Proxmox VE 9. */
export const LEAST_PRIVILEGE: Grants = {
  '/vms': [
    ...['VM.Allocate', 'VM.Audit', 'VM.Clone', 'VM.Migrate', 'VM.PowerMgmt'],
    ...CONFIG_AREAS.map((area) => `VM.Config.${area}`),
  ],
  '/storage/local': FOR_IMAGES,
  '/storage/local-lvm': FOR_DISKS,
  '/storage/shared': [...FOR_IMAGES, 'Datastore.AllocateSpace'],
  '/nodes/pve-01': ['Sys.AccessNetwork'],
  '/nodes/pve-02': ['Sys.AccessNetwork'],
  '/nodes/pve-03': ['Sys.AccessNetwork'],
  '/sdn/zones/localnetwork/vmbr0': ['SDN.Use'],
  '/pool/lab': ['Pool.Allocate', 'Pool.Audit'],
};

/** What the lab's one API token may do. */
export class Access {
  grants = LEAST_PRIVILEGE;

  privilegesAt(path: string): string[] {
    const parent = path.slice(0, path.lastIndexOf('/')) || '/';
    return this.grants[path] ?? (path === '/' ? [] : this.privilegesAt(parent));
  }

  allows(path: string, ...anyOf: string[]): boolean {
    return anyOf.some((privilege) => this.privilegesAt(path).includes(privilege));
  }

  demand(path: string, ...anyOf: string[]): void {
    if (!this.allows(path, ...anyOf)) throw new ApiError(403, `Permission check failed (${path}, ${anyOf.join('|')})`);
  }
}
