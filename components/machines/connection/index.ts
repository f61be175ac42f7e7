import { setImmediate as nextTurn } from 'node:timers/promises';
import * as proxmoxve from '@muhlba91/pulumi-proxmoxve';
import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { Unreachable } from '../../../lib/http';
import { type ListedVm, type ProxmoxAccess, ProxmoxApi, TOKEN_VARIABLE } from '../../../lib/proxmox/api';
import { ownershipTagText } from '../../../lib/proxmox/ownership';
import { proxmoxSchema, type ProxmoxSettings, repeatedHosts } from '../../../lib/proxmox/settings';
import { valueIfKnown } from '../../../lib/pulumi/outputs';
import type { InputsOf } from '../../../lib/pulumi/step';
import { messageOf } from '../../../lib/retry';
import { type Problem, SettingsError } from '../../../lib/schema/problems';
import { readSettings } from '../../../lib/schema/read';
import { ProxmoxInventory } from './inventory';
import { SavedVms } from './state';
import type { VmReservationInputs } from './vm-reservation';

export interface ProxmoxConnectionArgs extends z.input<typeof proxmoxSchema> {
  /** `user@realm!id=secret`. Default: the environment variable PROXMOX_VE_API_TOKEN. */
  readonly apiToken?: pulumi.Input<string>;
}

export interface OwnedVm {
  /** The VM's description, with the mark added. */
  describe(vm: proxmoxve.VmLegacyArgs): pulumi.Output<string>;
  readonly options: pulumi.CustomResourceOptions;
}

const SKIPPED_CHECKS = 'Skipped the live checks (Proxmox version, hosts, datastores, taken VMIDs, placement)';

/** A Proxmox cluster as templates and pools use it: its provider, its hosts, and one look at what it holds. */
export class ProxmoxConnection extends pulumi.ComponentResource {
  readonly settings: ProxmoxSettings;
  readonly provider: proxmoxve.Provider;
  /** @internal */
  readonly access: pulumi.Output<ProxmoxAccess>;
  /** @internal Undefined if Proxmox could not be asked; then only a preview goes on. */
  readonly inventory: Promise<ProxmoxInventory | undefined>;
  /** @internal */
  readonly clones = new CloneQueue();
  private readonly failures: Promise<string | undefined>[] = [];
  private preflightResult?: Promise<pulumi.Resource[]>;

  constructor(name: string, args: ProxmoxConnectionArgs, options?: pulumi.ComponentResourceOptions) {
    const { apiToken, ...plain } = args;
    const subject = `ProxmoxConnection "${name}"`;
    const settings = readSettings(subject, proxmoxSchema, plain, [repeatedHosts]);
    super('proxmox-eksd:index:ProxmoxConnection', name, {}, options);

    const { endpoint, insecure } = settings;
    const token = apiToken === undefined ? undefined : pulumi.secret(apiToken).apply((text) => text.trim());
    const hasToken = token !== undefined || Boolean(process.env[TOKEN_VARIABLE]);
    this.settings = settings;
    this.access = pulumi.secret({ key: name, endpoint, insecure, apiToken: token });
    const look = this.readInventory(hasToken);
    this.inventory = look.catch(() => undefined);
    this.failures.push(look.then(() => undefined, messageOf));
    this.addPreflight(subject, (inventory) => [...inventory.problemsWith(settings)]);

    // Without a token the provider can't be configured, but an unknown one still lets the preview list everything.
    const providerToken = hasToken ? token : (pulumi.output(pulumi.unknown) as pulumi.Output<string>);
    const providerArgs = { endpoint, insecure, apiToken: providerToken };
    this.provider = new proxmoxve.Provider(name, providerArgs, { parent: this, dependsOn: this.preflightPassed() });
    this.registerOutputs({});
  }

  /** @internal Adds a live check to those that `cleared` waits for. */
  addPreflight(
    subject: string,
    check: (inventory: ProxmoxInventory) => readonly Problem[] | Promise<readonly Problem[]>,
  ): void {
    const objection = this.inventory.then(async (inventory) => {
      const problems = inventory ? await check(inventory) : [];
      return problems.length > 0 ? new SettingsError(subject, problems).message : undefined;
    });
    this.failures.push(objection.catch(messageOf));
    this.preflightResult = undefined;
  }

  /** @internal For `dependsOn`. Fails with every component's objections at once, before any of them changes anything. */
  async preflightPassed(): Promise<pulumi.Resource[]> {
    // By then, the components that are constructed together with the caller have added their checks.
    await this.inventory;
    return (this.preflightResult ??= Promise.all(this.failures).then((objections) => {
      const text = objections.filter(Boolean).join('\n');
      if (text) throw new pulumi.RunError(text);
      return [];
    }));
  }

  /** @internal What every claim on `vmId` is told. */
  reservationInputs(vmId: number | Promise<number>): InputsOf<VmReservationInputs> {
    const live = Promise.all([this.inventory, vmId]);
    return {
      access: this.access,
      vmId,
      taken: live.then(([inventory, id]) => inventory?.vms.has(id)),
      standing: live.then(async ([inventory, id]) => (await inventory?.inspect(id))?.ownership),
    };
  }

  /** @internal The description and options that tie a VM to its claim. */
  ownedBy(claim: pulumi.CustomResource, generation: string): OwnedVm {
    const mark = claim.id.apply((id) => ownershipTagText({ claim: id, generation }));
    return {
      describe: ({ description }) => (description ? pulumi.interpolate`${description}\n\n${mark}` : mark),
      // A forced replacement is otherwise create-first, under a VMID that is still in use.
      options: { provider: this.provider, deletedWith: claim, deleteBeforeReplace: true },
    };
  }

  private async readInventory(hasToken: boolean): Promise<ProxmoxInventory | undefined> {
    const preview = pulumi.runtime.isDryRun();
    const skip = (reason: string): undefined => void pulumi.log.warn(`${SKIPPED_CHECKS}: ${reason}`, this);
    if (preview && !hasToken) return skip(`neither proxmoxApiToken nor ${TOKEN_VARIABLE} is set`);
    const access = await valueIfKnown(this.access);
    if (!access) return skip('the API token is not known yet');
    const onWait = ({ vmid, lock }: ListedVm): void =>
      void pulumi.log.info(
        `Waiting for the task that has VM ${vmid} locked (${lock}), which an earlier run began`,
        this,
      );
    const options = { hosts: this.settings.hosts, readSaved: () => SavedVms.read(), onWait };
    return ProxmoxInventory.read(new ProxmoxApi(access), options).catch((error: unknown) => {
      if (preview && error instanceof Unreachable) return skip(error.message);
      throw error;
    });
  }
}

/** Clones onto one storage give up on its lock after 10 s, so each waits for the one before. */
export class CloneQueue {
  readonly #last = new Map<string, pulumi.Resource>();

  /** Returns what a new VM must wait for. */
  join(storage: string, vm: pulumi.Resource): pulumi.Resource[] {
    const previous = this.#last.get(storage);
    this.#last.set(storage, vm);
    return previous ? [previous] : [];
  }

  /** Returns what a rebuild must wait for. It can't join: new VMs would wait for its turn, and its turn for them. */
  async end(storage: string): Promise<pulumi.Resource[]> {
    await nextTurn();
    const last = this.#last.get(storage);
    return last ? [last] : [];
  }
}
