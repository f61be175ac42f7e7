// Turns a survey of the site into the settings of a stack that fits it.
import type { Range } from '../../lib/net';
import { bridgeOn, chooseNetwork, isPrivate, type NetworkOptions } from './network';
import { addressRange, type Given, merged, type Options, type Sections, settingsOf } from './options';
import type { Questions } from './questions';
import { fitShape, hasRoomForTwoNodes, type Room, type Shape, type Size } from './sizes';
import { chooseDatastores, chooseImageDatastores, chooseResourcePool } from './storage';
import type { Storage, Survey, SurveyedHost } from './survey';

export interface Fit {
  readonly settings: Sections;
  readonly network: NetworkOptions;
  readonly addresses?: Range;
  readonly shape: Shape;
  readonly hostCount: number;
  /** What the user should know about the choices. */
  readonly notes: readonly string[];
}

const LEFT_OUT = {
  datastore: 'has no active storage for disks on which the token has Datastore.AllocateSpace',
  imageDatastore:
    'has no active storage with the content type import on which the token has Datastore.AllocateTemplate',
};

/** Throws one error that names every answer that is missing or doesn't fit the site. */
export async function fitSite(survey: Survey, { options, sections }: Given, ask: Questions): Promise<Fit> {
  const notes: string[] = [];
  let hosts = namedHosts(survey, options, ask, notes);
  const keepHosts = (isFit: (host: SurveyedHost) => unknown, cause: string): void => {
    const unfit = hosts.filter((host) => !isFit(host));
    for (const { name } of unfit) {
      if (options.hosts || unfit.length === hosts.length)
        ask.refuse('hosts', `${name} ${cause}; change that, or use other hosts`);
      else notes.push(`${name} is left out: it ${cause}.`);
    }
    if (unfit.length < hosts.length) hosts = hosts.filter(isFit);
  };

  keepHosts(({ datastores }) => datastores.length, LEFT_OUT.datastore);
  keepHosts(({ imageDatastores }) => imageDatastores.length, LEFT_OUT.imageDatastore);
  if (hosts.length === 0) ask.settle();
  const network = await chooseNetwork(hosts, options, ask);
  if (network.bridge)
    keepHosts((host) => bridgeOn(host, network), `shows no bridge that leads where ${network.bridge} does`);
  const datastores = await chooseDatastores(
    hosts.filter((host) => host.datastores.length > 0),
    options.datastore,
    ask,
  );
  const imageDatastores = chooseImageDatastores(hosts, options.imageDatastore, ask);
  const resourcePool = await chooseResourcePool(survey, options.resourcePool, ask);
  // In a hosting company's subnet, the addresses next to the host's belong to others.
  const isOpen = options.addresses || !network.subnet || isPrivate(network.subnet);
  const addresses = isOpen
    ? options.addresses
    : await ask.enter(
        'addresses',
        `the addresses in the public ${network.subnet?.toString()} that are yours`,
        addressRange,
      );
  ask.settle();

  const roomOn = (host: SurveyedHost): Room => ({
    ...host,
    datastore: host.datastores.find(({ id }) => id === datastores.get(host.name)) as Storage,
  });
  if (!options.hosts && hosts.map(roomOn).some(hasRoomForTwoNodes)) {
    keepHosts((host) => hasRoomForTwoNodes(roomOn(host)), 'has too little free memory or disk');
  }
  const shape = fitShape(hosts.map(roomOn), options, sections);
  if (shape.controlPlanes === 1) notes.push('The cluster has one control plane, so its API is down whenever that is.');

  const ofHosts = hosts.map((host) => ({
    datastore: datastores.get(host.name),
    imageDatastore: imageDatastores.get(host.name),
    bridge: bridgeOn(host, network),
  }));
  const common = {
    datastore: commonest(ofHosts.map(({ datastore }) => datastore)),
    imageDatastore: commonest(ofHosts.map(({ imageDatastore }) => imageDatastore)),
    bridge: commonest(ofHosts.map(({ bridge }) => bridge)),
  };
  const hostSettings = hosts.flatMap(({ name }, i) => {
    const own = Object.entries(ofHosts[i] ?? {}).filter(([key, value]) => value !== common[key as keyof typeof common]);
    return own.length > 0 ? [[name, Object.fromEntries(own)] as const] : [];
  });
  const isShared = hosts.map(roomOn).every(({ datastore }) => datastore.shared && datastore.id === common.datastore);
  const settings = merged(
    settingsOf({ ...network, ...common, ...shape, resourcePool, hosts: hosts.map(({ name }) => name) }),
    {
      pools: { cp: sizeSettings(shape.cp), worker: sizeSettings(shape.worker) },
      proxmox: {
        ...(isShared && { sharedDatastore: true }),
        ...(hostSettings.length > 0 && { hostSettings: Object.fromEntries(hostSettings) }),
      },
    },
  );
  return { settings, network, addresses, shape, hostCount: hosts.length, notes };
}

function namedHosts({ hosts, downHosts }: Survey, options: Options, ask: Questions, notes: string[]): SurveyedHost[] {
  if (!options.hosts) {
    notes.push(...downHosts.map((name) => `${name} is left out: it is down.`));
    if (hosts.length === 0) ask.refuse('endpoint', 'has no host that is up; look at them in Proxmox');
    return [...hosts];
  }
  const remedy = `use those that are up (${hosts.map(({ name }) => name).join(', ')})`;
  return [...new Set(options.hosts)].flatMap((name) => {
    const cause = downHosts.includes(name) ? `${name} is down` : `Proxmox has no host "${name}"`;
    return hosts.find((host) => host.name === name) ?? ask.refuse('hosts', `${cause}; ${remedy}`) ?? [];
  });
}

const commonest = (values: readonly (string | undefined)[]): string | undefined => {
  const uses = (value?: string): number => values.filter((other) => other === value).length;
  return [...values].sort((a, b) => uses(b) - uses(a))[0];
};

const sizeSettings = ({ cores, memoryGiB, diskGiB }: Size): Sections => ({
  cores,
  memory: Number.isInteger(memoryGiB) ? `${memoryGiB}GiB` : `${memoryGiB * 1024}MiB`,
  disk: `${diskGiB}GiB`,
});
