import { z } from 'zod';

const datastoreId = z.string().default('local-lvm');

const Disk = z.strictObject({
  interface: z.string().regex(/^scsi\d+$/),
  datastoreId,
  size: z.int().min(1).default(8),
  importFrom: z.string().optional(),
  discard: z.enum(['on', 'ignore']).default('ignore'),
  iothread: z.boolean().default(false),
  ssd: z.boolean().default(false),
  serial: z.string().max(20).default(''),
  /**
   * The plugin always fills this in and never reads it back, so it differs in each preview unless its changes are
   * ignored.
   */
  speed: z.strictObject({}).prefault({}).optional(),
});
export type Disk = z.output<typeof Disk>;

const NetworkDevice = z.strictObject({
  bridge: z.string().default('vmbr0'),
  model: z.literal('virtio').default('virtio'),
  vlanId: z.int().default(0),
  mtu: z.int().default(0),
  /** Proxmox makes one up if this is unset. */
  macAddress: z
    .string()
    .regex(/^[\da-f]{2}(:[\da-f]{2}){5}$/i)
    .optional(),
});

const IpAddress = z.strictObject({ address: z.string(), gateway: z.string().optional() });

const Initialization = z.strictObject({
  datastoreId,
  interface: z
    .string()
    .regex(/^(ide|scsi)\d+$/)
    .optional(),
  upgrade: z.boolean().default(true),
  dns: z.strictObject({ domain: z.string().default(''), servers: z.array(z.string()).default([]) }).optional(),
  ipConfigs: z.array(z.strictObject({ ipv4: IpAddress.optional(), ipv6: IpAddress.optional() })).default([]),
  userAccount: z.strictObject({ username: z.string(), keys: z.array(z.string()).default([]) }).optional(),
});

const Agent = z
  .strictObject({
    enabled: z.boolean().default(false),
    waitForIp: z.strictObject({ disabled: z.literal(true) }).optional(),
  })
  .refine(({ enabled, waitForIp }) => !enabled || waitForIp, 'No guest here has an agent to wait for');

const HostPci = z.strictObject({
  device: z.string().regex(/^hostpci\d+$/),
  mapping: z.string(),
  mdev: z.string().optional(),
  pcie: z.boolean().default(false),
  rombar: z.boolean().default(false),
});

const Clone = z.strictObject({
  vmId: z.int(),
  nodeName: z.string().optional(),
  datastoreId: z.string().optional(),
  full: z.literal(true).default(true),
  retries: z.int().default(1),
});

/** As in the real plugin, an omitted block gets its defaults, even where a clone could have inherited it. */
export const VmInputs = z.strictObject({
  vmId: z.int().min(100),
  nodeName: z.string(),
  name: z.string(),
  description: z.string().default(''),
  tags: z
    .array(z.string())
    .default([])
    .transform((tags) => tags.toSorted()),
  poolId: z.string().optional(),
  clone: Clone.optional(),
  template: z.boolean().default(false),
  started: z.boolean().default(true),
  onBoot: z.boolean().default(true),
  stopOnDestroy: z.boolean().default(false),
  deleteUnreferencedDisksOnDestroy: z.boolean().default(true),
  rebootAfterUpdate: z.boolean().default(true),

  agent: Agent.prefault({}),
  bios: z.enum(['seabios', 'ovmf']).default('seabios'),
  machine: z.string().default(''),
  bootOrders: z.array(z.string()).default([]),
  cdrom: z.strictObject({ fileId: z.enum(['none', 'cdrom']).default('cdrom') }).prefault({}),
  cpu: z
    .strictObject({
      cores: z.int().min(1).default(1),
      sockets: z.int().min(1).default(1),
      type: z.string().default('qemu64'),
    })
    .prefault({}),
  memory: z.strictObject({ dedicated: z.int().min(64).default(512) }).prefault({}),
  operatingSystem: z.strictObject({ type: z.string().default('other') }).prefault({}),
  scsiHardware: z.string().default('virtio-scsi-pci'),
  serialDevices: z.array(z.strictObject({ device: z.literal('socket').default('socket') })).default([]),
  networkDevices: z.array(NetworkDevice).default([]),
  hostpcis: z.array(HostPci).max(16).default([]),
  disks: z.array(Disk).prefault([{ interface: 'scsi0' }]),
  efiDisk: z
    .strictObject({
      datastoreId,
      type: z.enum(['2m', '4m']).default('2m'),
      preEnrolledKeys: z.boolean().default(false),
    })
    .optional(),
  initialization: Initialization.optional(),
});
export type VmInputs = z.output<typeof VmInputs>;

export type VmState = VmInputs;
