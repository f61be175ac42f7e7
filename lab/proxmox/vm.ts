import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import { refuse } from './errors';
import { formatProperties, formatSize, parseProperties, type Properties } from './property-string';
import type { Volume } from './storage';

export interface Drive {
  readonly slot: string;
  readonly file: string;
  readonly options: Properties;
}

export const isDriveSlot = (key: string): boolean => /^(scsi|ide|sata|virtio|efidisk|unused)\d+$/.test(key);
export const isNicSlot = (key: string): boolean => /^net\d+$/.test(key);
export const isCloudInitDrive = ({ file }: Drive): boolean => /[:-]cloudinit\b/.test(file);

export function parseDrive(slot: string, text: string): Drive {
  const { file = '', ...options } = parseProperties(text, 'file');
  return { slot, file, options };
}

export function formatDrive(drive: Drive, { volid, size }: Volume): string {
  const described: Properties = isCloudInitDrive(drive) ? { media: 'cdrom' } : { size: formatSize(size) };
  return formatProperties(volid, { ...drive.options, ...described });
}

export interface Nic {
  readonly model: string;
  readonly mac?: string;
  readonly options: Properties;
}

/** Reads both `model=virtio,macaddr=MAC` and `virtio=MAC`. */
export function parseNic(text: string): Nic {
  const spelledOut = text.replace(/(?<=^|,)(virtio|e1000e?|rtl8139|vmxnet3)=/, 'model=$1,macaddr=');
  const { model = 'virtio', macaddr, ...options } = parseProperties(spelledOut, 'model');
  return { model, mac: macaddr, options };
}

export function formatNic({ model, mac, options }: Nic): string {
  const address = mac ?? `BC:24:11${randomBytes(3).toString('hex').toUpperCase().replace(/../g, ':$&')}`;
  return formatProperties(`${model}=${address}`, options);
}

export class Vm {
  /** Settings that wait for the next start; null is a deletion. */
  readonly pending: Record<string, string | null> = {};
  /** Power operations and deletion run one at a time. */
  readonly inTurn = pLimit(1);

  constructor(
    readonly vmid: number,
    public node: string,
    readonly config: Properties = {},
    public pool?: string,
  ) {}

  get isTemplate(): boolean {
    return this.config.template === '1';
  }

  /** The drives that have a volume. An empty CD drive has none. */
  get drives(): Drive[] {
    return Object.entries(this.config)
      .filter(([key]) => isDriveSlot(key))
      .map(([slot, text]) => parseDrive(slot, text))
      .filter(({ file }) => file.includes(':'));
  }

  get configWithPending(): Properties {
    const merged = Object.entries({ ...this.config, ...this.pending });
    return Object.fromEntries(merged.filter((entry): entry is [string, string] => entry[1] !== null));
  }

  demandUnlocked(): void {
    if (this.config.lock) refuse(`VM is locked (${this.config.lock})`);
  }

  /** Puts a setting into effect. A disk that loses its slot is kept, as an unused one. */
  apply(key: string, value: string | null): void {
    const old = this.drives.find(({ slot }) => slot === key);
    delete this.pending[key];
    if (value === null) delete this.config[key];
    else this.config[key] = value;

    if (!old || key.startsWith('unused') || old.options.media === 'cdrom') return;
    if (this.drives.some(({ file }) => file === old.file)) return;
    let number = 0;
    while (`unused${number}` in this.config) number++;
    this.config[`unused${number}`] = old.file;
  }

  applyPending(): void {
    for (const [key, value] of Object.entries(this.pending)) this.apply(key, value);
  }
}
