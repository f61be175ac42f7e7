// The settings of a new stack: from a survey of Proxmox, or without an endpoint from the template's examples.
import { answers } from '../../components/machines/inspect';
import { addressToNumber, isAddress, numberToAddress, type Range, type Subnet } from '../../lib/net';
import type { ProxmoxApi } from '../../lib/proxmox/api';
import { subnet as subnetField } from '../../lib/schema/fields';
import { ConfigError } from '../client/errors';
import * as allocate from './allocate';
import { fitSite } from './fit';
import { clusterRanges, defaultRange } from './network';
import { addressRange, type Given, merged, type Sections, settingsOf, valueAt } from './options';
import type { NewStack } from './project';
import type { Questions } from './questions';
import { type Holdings, holdingsOf, loosely, routerIdFor } from './siblings';
import { exampleSettings } from './stack-text';
import { isVmIdTaken, survey } from './survey';

// SSH and the Kubernetes API: a machine behind a firewall most likely answers on one of these.
const PROBED_PORTS = [22, 6443];
const MAX_RANGE = 4096;

export interface Draft {
  readonly settings: Sections;
  readonly notes: readonly string[];
}

const rangeText = ([first, last]: Range): string => `${numberToAddress(first)}-${numberToAddress(last)}`;
const single = (value: number): Range => [value, value];
const nothingTaken: allocate.IsTaken = () => Promise.resolve(false);

export async function exampleDraft(stack: NewStack, given: Given, siblings: readonly Sections[]): Promise<Draft> {
  const settings = merged(exampleSettings(stack, given.sections), given.sections, settingsOf(given.options));
  const { options } = given;
  const subnet = options.subnet ?? subnetField.parse(valueAt(settings, 'network.subnet'));
  const gateway = options.gateway ?? subnet.addressAt(1);
  const network = { gateway, dns: options.dns ?? [gateway] };
  const counts = { controlPlanes: options.controlPlanes ?? 3, workers: options.workers ?? 3 };
  const held = holdingsOf([...siblings, loosely({ ...given.sections, network }) as Sections]);
  const within = checkedRange(options.addresses ?? defaultRange(subnet, gateway), subnet);
  const preferred = options.addresses ? within[0] : within[0] + 99;
  const addresses = await findAddresses(within, preferred, counts, held, nothingTaken);
  const hostCount = (valueAt(settings, 'proxmox.hosts') as string[]).length;
  const vmIds = await allocate.allocateVmIds(counts, hostCount, held.vmIds, nothingTaken);
  const identity = identityOf(stack, given, holdingsOf(siblings), addresses, vmIds);
  return { settings: merged(settings, { network }, identity), notes: [] };
}

export async function surveyedDraft(
  stack: NewStack,
  given: Given,
  siblings: readonly Sections[],
  api: ProxmoxApi,
  ask: Questions,
): Promise<Draft> {
  const site = await survey(api);
  const fit = await fitSite(site, given, ask);
  const [subnet, gateway] = [fit.network.subnet as Subnet, fit.network.gateway as string];
  const infrastructure = [
    new URL(given.options.endpoint as string).hostname,
    ...[gateway, ...(fit.network.dns ?? [])],
    ...site.hosts.flatMap(({ addresses }) => addresses),
  ].filter(isAddress);
  const held = holdingsOf([...siblings, loosely(given.sections) as Sections]);
  held.addresses.push(
    ...[...infrastructure, ...site.guestAddresses.filter(isAddress)].map(addressToNumber).map(single),
  );
  held.vmIds.push(...site.vms.map(({ vmid }) => single(vmid)));

  const answered = new Map<number, Promise<boolean>>();
  const isAnswering: allocate.IsTaken = (value) => {
    const probe = async (): Promise<boolean> =>
      (await Promise.all(PROBED_PORTS.map((port) => answers(numberToAddress(value), port)))).includes(true);
    if (!answered.has(value)) answered.set(value, probe());
    return answered.get(value) as Promise<boolean>;
  };
  const notes = [...fit.notes];
  let range = fit.addresses;
  if (!range) {
    // Routers mostly lease the addresses from .100 to .199, or all below those.
    const within = defaultRange(subnet, gateway);
    const free = await allocate.allocateAddresses(within, within[0] + 199, fit.shape, held, isAnswering);
    const inSubnet = addressRange.refine((own) => !rangeProblem(own, subnet), `is not within ${subnet.toString()}`);
    const what = 'the addresses that the cluster may take, which no DHCP server hands out';
    range = await ask.enter('addresses', what, inSubnet, free && rangeText([free.vip, free.last]));
    ask.settle();
  }
  const within = checkedRange(range as Range, subnet);
  const addresses = await findAddresses(within, within[0], fit.shape, held, isAnswering);
  notes.push(`Nothing answers at ${rangeText([addresses.vip, addresses.last])}. Keep DHCP away from these addresses.`);
  const vmIds = await allocate.allocateVmIds(fit.shape, fit.hostCount, held.vmIds, (vmId) => isVmIdTaken(api, vmId));

  const others = holdingsOf(siblings);
  others.names.push(...site.vms.flatMap(({ name = '' }) => /^(.+)-(?:cp|worker)-\d+$/.exec(name)?.[1] ?? []));
  const { cluster, template } = exampleSettings(stack, given.sections);
  const settings = merged(
    { cluster, template, pools: { cp: { role: 'control-plane' } } },
    { cluster: clusterRanges(infrastructure, subnet) },
    given.sections,
    settingsOf(given.options),
    fit.settings,
    identityOf(stack, given, others, addresses, vmIds),
  );
  return { settings, notes };
}

function rangeProblem([first, last]: Range, subnet: Subnet): string | undefined {
  if (![first, last].every((end) => subnet.contains(numberToAddress(end))))
    return `is not within the nodes' subnet ${subnet.toString()}; correct one of them`;
  return last - first >= MAX_RANGE ? `has more than ${MAX_RANGE} addresses; give a part of them` : undefined;
}

/** Returns the range without the subnet's own address and its broadcast address. */
function checkedRange(range: Range, subnet: Subnet): Range {
  const message = rangeProblem(range, subnet);
  if (message) throw new ConfigError('The request', [{ path: '--addresses', message }]);
  const start = addressToNumber(subnet.addressAt(0));
  return [Math.max(range[0], start + 1), Math.min(range[1], start + subnet.size - 2)];
}

async function findAddresses(...search: Parameters<typeof allocate.allocateAddresses>): Promise<allocate.AddressPlan> {
  const plan = await allocate.allocateAddresses(...search);
  if (plan) return plan;
  const [within, , { controlPlanes, workers }] = search;
  const cause = `${rangeText(within)} has no ${1 + controlPlanes + workers} free addresses in a row`;
  throw new ConfigError('The request', [
    { path: '--addresses', message: `${cause}; give another range, or ask for fewer nodes` },
  ]);
}

/** The settings that no two stacks may share. */
function identityOf(
  stack: NewStack,
  { sections }: Given,
  others: Holdings,
  addresses: allocate.AddressPlan,
  vmIds: allocate.VmIdPlan,
): Sections {
  const [givenName, givenRouterId] = ['cluster.name', 'cluster.routerId'].map((key) => valueAt(sections, key));
  const problems = [
    ...(others.names.includes(String(givenName).toLowerCase()) ? ['cluster.name'] : []),
    ...(others.routerIds.includes(Number(givenRouterId)) ? ['cluster.routerId'] : []),
  ].map((path) => ({ path, message: "is another cluster's; remove it, so that init chooses one" }));
  if (problems.length > 0) throw new ConfigError('The settings to start from', problems);
  const needsRouterId = !givenRouterId && others.routerIds.includes(routerIdFor(addresses.vip));
  return {
    cluster: {
      name: givenName ?? allocate.clusterName(stack.name, others.names),
      vip: numberToAddress(addresses.vip),
      ...(needsRouterId && { routerId: allocate.freeRouterId(others.routerIds) }),
    },
    pools: {
      cp: { firstAddress: numberToAddress(addresses.firstControlPlane), firstVmId: vmIds.firstControlPlane },
      worker: { firstAddress: numberToAddress(addresses.firstWorker), firstVmId: vmIds.firstWorker },
    },
    template: { vmId: vmIds.template },
  };
}
