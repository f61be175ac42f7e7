// Moves a pool's VMs between hosts, and shuts them down for a host's maintenance. The cluster decides when.
import * as pulumi from '@pulumi/pulumi';
import {
  hostAwayFor,
  type Journey,
  type Relocation as ClusterPart,
  type Rivals,
} from '../../../lib/contracts/maintenance';
import { savedStack } from '../../../lib/pulumi/outputs';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { Step } from '../../../lib/pulumi/step';
import { valueIfKnown } from '../../../lib/pulumi/unofficial/sdk';
import { messageOf } from '../../../lib/retry';
import type { ProxmoxConnection } from '../connection';
import type { VmPlacement } from '../vm-pool/members';
import { type TravelPlan, type Traveller, TripPlanner } from './planner';
import { vmItinerary, vmMove } from './steps';
import { destinationOf, lastTripOf, type PlannedTrip } from './trips';

type Booking = Omit<Traveller, 'placement' | 'rivals'> & { readonly placement: Promise<VmPlacement>; rivals?: Rivals };

interface SavedVm {
  readonly nodeName: string;
  readonly onBoot?: boolean;
  readonly tags?: readonly string[];
  readonly poolId?: string;
}

/** The members that are declared in one tick, whose trips are planned together. */
const batches = new WeakMap<ProxmoxConnection, { bookings: Booking[]; plan: Promise<TravelPlan> }>();

function book(proxmox: ProxmoxConnection, booking: Booking): Promise<TravelPlan> {
  const open = batches.get(proxmox);
  open?.bookings.push(booking);
  if (open) return open.plan;

  const bookings = [booking];
  const plan = Promise.all([proxmox.inventory, savedStack()]).then(async ([inventory, saved]) => {
    batches.delete(proxmox);
    await proxmox.handOver.keepProvider();
    const trips = new Map(bookings.flatMap(({ id }) => lastTripEntry(saved, id)));
    if (!inventory) return { trips, problems: [], warnings: [] };
    return Promise.all(bookings.map(async (one) => ({ ...one, placement: await one.placement })))
      .then((travellers) => new TripPlanner(proxmox.settings, inventory, saved).plan(travellers))
      .catch((error: unknown) => ({ trips, problems: [{ path: 'proxmox', message: messageOf(error) }], warnings: [] }));
  });
  batches.set(proxmox, { bookings, plan });
  proxmox.addPreflight('The placement of the VMs', async () => {
    const { problems, warnings } = await plan;
    for (const warning of warnings) void pulumi.log.warn(warning, proxmox);
    return problems;
  });
  return plan;
}

function lastTripEntry(saved: SavedStack, id: string): [string, PlannedTrip][] {
  const last = lastTripOf(saved, id);
  return last ? [[id, last]] : [];
}

/** One member's part in the plan. A member that has never left its host gets no resource from it. */
export class Relocation {
  readonly planned: Promise<PlannedTrip | undefined>;
  readonly away: Promise<string | undefined>;
  /** The host that the state must name for the VM, if the provider can't reach the VM where the state has it. */
  readonly frozenAt: Promise<string | undefined>;
  private readonly savedVm: Promise<SavedVm | undefined>;

  private readonly booking: Booking;

  constructor(
    private readonly proxmox: ProxmoxConnection,
    member: Omit<Booking, 'id' | 'rivals'>,
  ) {
    this.booking = { ...member, id: `${member.poolName}-${member.spec.member.suffix}` };
    const { id, placement } = this.booking;
    this.planned = book(proxmox, this.booking).then(({ trips }) => trips.get(id));
    this.away = this.planned.then((planned) => hostAwayFor(planned?.trip));
    this.savedVm = savedStack().then((saved) => saved.outputsOf<SavedVm>('VmLegacy', id));
    this.frozenAt = Promise.all([this.planned, this.savedVm, proxmox.inventory]).then(
      async ([planned, savedVm, inventory]) => {
        const to = destinationOf(planned);
        if (!planned || !savedVm || !to || (inventory && (await placement).needs !== 'nothing')) return undefined;
        return planned.trip.way !== 'stay' || savedVm.nodeName !== to ? to : undefined;
      },
    );
  }

  /**
   * Declares the step that saves the trip. Returns what the VM must wait for, and what the node's cluster gets.
   * `revision` is the digest of the settings that need a restart.
   */
  declare(
    reservation: pulumi.CustomResource,
    revision: () => pulumi.Output<string>,
    parent: pulumi.Resource,
  ): { prepared: Promise<pulumi.Resource[]>; relocation: ClusterPart } {
    const { id, spec, placement } = this.booking;
    const journey = this.planned.then(async (planned): Promise<Journey | undefined> => {
      if (!planned) return undefined;
      const { name, vmId } = spec.member;
      const onBoot = (await this.savedVm)?.onBoot ?? spec.pool.startOnBoot;
      const inputs = { access: this.proxmox.access, name, vmId, claim: reservation.id, trip: planned.trip, onBoot };
      const isReplaced = placement.then(({ needs }) => needs !== 'nothing');
      const dependsOn = this.refuseEditOnTheWay(revision());
      return {
        ...planned,
        prepared: new Step(vmItinerary, id, { ...inputs, isReplaced }, { parent, dependsOn }),
        declare: (after) => new Step(vmMove, id, inputs, { parent, dependsOn: after }),
      };
    });
    const keepApart = (rivals: Rivals): void => void (this.booking.rivals = rivals);
    return {
      prepared: journey.then((known) => (known ? [known.prepared] : [])),
      relocation: { journey, keepApart },
    };
  }

  /** The preview of a frozen VM lacks its MAC address, from which `usual` comes. */
  incarnationOr(usual: pulumi.Output<string>, vm: pulumi.Resource): pulumi.Output<string> {
    return vm.urn.apply(async () => {
      const built = (await savedStack()).outputsOf<{ incarnation: string }>('VmDisks', this.booking.id);
      return (await this.frozenAt) && built ? built.incarnation : usual;
    }) as unknown as pulumi.Output<string>;
  }

  /** The provider doesn't see a VM in the run that moves it, so it would leave these edits for a later run. */
  private async refuseEditOnTheWay(revision: pulumi.Output<string>): Promise<pulumi.Resource[]> {
    const [to, away, vm] = await Promise.all([this.frozenAt, this.away, this.savedVm]);
    if (!to || away || !vm) return [];
    const { id, spec } = this.booking;
    const { pool, member } = spec;
    const built = (await savedStack()).outputsOf<{ restartRevision?: string; disks: object[] }>('VmDisks', id);
    const edits = {
      hardware: built?.restartRevision !== undefined && built.restartRevision !== (await valueIfKnown(revision)),
      'data disks': built !== undefined && built.disks.length <= pool.dataDisks.length,
      tags: pool.tags.some((tag) => !vm.tags?.includes(tag)),
      'resource pool': (vm.poolId || undefined) !== pool.resourcePool && pool.resourcePool !== undefined,
    };
    const [what] = Object.entries(edits).find(([, isEdited]) => isEdited) ?? [];
    if (!what) return [];
    throw new pulumi.RunError(`${member.name} can't get new ${what} in the run that moves it to ${to}; do one first`);
  }
}
