import type { ProxmoxApi } from '../../../lib/proxmox/api';
import type { Problem } from '../../../lib/schema/problems';
import { shellLine } from '../../../lib/ssh/openssh';
import type { Need } from './needs';

export interface Finding extends Problem {
  /** The commands that fix it, to be run on a Proxmox host. */
  readonly commands?: readonly string[];
}

const SHOWN_PATHS = 8;
const unique = <T>(items: readonly T[]): T[] => [...new Set(items)];
const grantPath = ({ path, grantAt = path }: Need): string => grantAt;

/** Asks Proxmox which privileges the token has on a path, and compares them with what the stack needs. */
export class Privileges {
  readonly #held = new Map<string, Promise<string[]>>();

  constructor(private readonly api: ProxmoxApi) {}

  at(path: string): Promise<string[]> {
    const held = this.#held.get(path) ?? this.ask(path);
    this.#held.set(path, held);
    return held;
  }

  /** Returns one finding for each path on which something must be granted. */
  async problems(needs: readonly Need[]): Promise<Finding[]> {
    const judged = await Promise.all(needs.map(async (need) => ({ ...need, missing: await this.missing(need) })));
    const unmet = judged.filter(({ missing }) => missing.length > 0);
    return unique(unmet.map(grantPath)).map((path) => {
      const here = unmet.filter((need) => grantPath(need) === path);
      const paths = unique(here.map((need) => need.path));
      const more = paths.length > SHOWN_PATHS ? ` and ${paths.length - SHOWN_PATHS} more` : '';
      const names = unique(here.flatMap(({ missing }) => missing)).sort();
      // A grant hides what the path inherits, so it must hold all that is needed there.
      const commands = this.grant(
        path,
        needs.filter((need) => grantPath(need) === path),
      );
      const message = `lacks ${names.join(', ')} on ${paths.slice(0, SHOWN_PATHS).join(', ')}${more}`;
      return { path: 'proxmoxApiToken', message, commands };
    });
  }

  /** The commands grant to the token and to its user, since a token with privilege separation has only what both have. */
  grant(path: string, needs: readonly Pick<Need, 'role' | 'privileges'>[]): string[] {
    const token = this.api.tokenId();
    const roles = unique(needs.map(({ role }) => role));
    const definitions = roles
      .filter((role) => !role.startsWith('PVE'))
      .map((role) => {
        const privileges = unique(needs.flatMap((need) => (need.role === role ? need.privileges : []))).sort();
        const append = shellLine(['pveum', 'role', 'modify', role, '--append', '1', '--privs', privileges.join(' ')]);
        return `pveum role add ${role} 2>/dev/null; ${append}`;
      });
    const holders = ['--users', token.slice(0, token.lastIndexOf('!')), '--tokens', token];
    return [...definitions, shellLine(['pveum', 'acl', 'modify', path, ...holders, '--roles', roles.join()])];
  }

  private async missing({ path, orAt, privileges }: Need): Promise<string[]> {
    const held = [...(await this.at(path)), ...(orAt ? await this.at(orAt) : [])];
    const hasLegacyDownloadRights = async (): Promise<boolean> => {
      const atRoot = await this.at('/');
      return atRoot.includes('Sys.Audit') && atRoot.includes('Sys.Modify');
    };
    const missing = privileges.filter((name) => !held.includes(name));
    // In place of Sys.AccessNetwork, Proxmox also accepts Sys.Audit and Sys.Modify on /.
    return missing.includes('Sys.AccessNetwork') && (await hasLegacyDownloadRights()) ? [] : missing;
  }

  private async ask(path: string): Promise<string[]> {
    const reply = await this.api.get<Record<string, object>>(`/access/permissions?path=${encodeURIComponent(path)}`);
    return Object.keys(reply[path] ?? {});
  }
}
