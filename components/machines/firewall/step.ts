import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MIRRORS_LIBRARY } from '../../../lib/mirrors/machine';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { messageOf, waitFor } from '../../../lib/retry';
import type { SshLogin } from '../../../lib/ssh/connection';
import { script, type ScriptValues } from '../../../lib/ssh/script';
import { runReadOnly, runScript } from '../../../lib/ssh/session';
import { covers, parseAddressRange } from './ranges';
import { IPV6_CLOSED } from './rules';

const CLIENT = script(__dirname, 'client', 30);
const FIREWALL = script(__dirname, 'firewall', 1200, [MIRRORS_LIBRARY]);
const NO_FIREWALL = script(__dirname, 'no-firewall', 60);
// The wait is long because another change of the same run may be restarting the node.
const CONTACT_SECONDS = 300;

interface FirewallInputs {
  readonly name: string;
  readonly login: SshLogin;
  readonly incarnation: string;
  readonly rules: string;
  /** Without these, IPv6 is closed. */
  readonly ipv6Rules?: string;
  /** The CIDR blocks from which SSH stays open. */
  readonly admitted: readonly string[];
  /** The apt mirror and proxy settings, for installing iptables on a machine that lacks it. */
  readonly apt: ScriptValues;
}

async function apply({ name, login, rules, ipv6Rules = IPV6_CLOSED, admitted, apt }: FirewallInputs): Promise<object> {
  // The node reports Pulumi's address, since NAT or a bastion may change it on the way.
  const client = await waitFor(`SSH on ${name}`, CONTACT_SECONDS, () => runReadOnly(name, login, CLIENT, {}));

  const ranges = admitted.flatMap((block) => parseAddressRange(block) ?? []);
  if (!covers(ranges, client)) {
    throw new Error(
      `These rules would lock Pulumi out of ${name}, which sees it as ${client}; add that address to firewall.ssh`,
    );
  }
  const LOADER = readFileSync(join(__dirname, 'scripts/load.sh'), 'utf8');
  await runScript(name, login, FIREWALL, { ...apt, IPV4: rules, IPV6: ipv6Rules, LOADER });
  return {};
}

export const nodeFirewall: Lifecycle<FirewallInputs> = {
  kind: 'Firewall',
  ignoreInDiff: ['apt'],
  create: apply,
  update: (_olds, news) => apply(news),

  // A failure is only a warning: an unreachable machine must not block its own removal or a destroy.
  async delete({ name, login }) {
    await runScript(name, login, NO_FIREWALL, {}).catch((error: unknown) => {
      const remedy = 'if you keep the machine, run "systemctl disable --now proxmox-eksd-firewall" on it';
      console.warn(`The firewall of ${name} could not be removed (${messageOf(error)}); ${remedy}.`);
    });
  },
};
