/** Request parameters, VM settings and the parts of a property string are all text on the wire. */
export type Properties = Record<string, string>;

export const GIB = 2 ** 30;
const UNITS: Record<string, number> = { T: 2 ** 40, G: GIB, M: 2 ** 20, K: 2 ** 10 };

/** Parses `local-lvm:10,ssd=1`. The part without a name belongs to `defaultKey`. */
export function parseProperties(text: string, defaultKey = ''): Properties {
  const entry = (part: string): [string, string] => {
    const equals = part.indexOf('=');
    return equals < 0 ? [defaultKey, part] : [part.slice(0, equals), part.slice(equals + 1)];
  };
  return Object.fromEntries(text.split(',').filter(Boolean).map(entry));
}

/** Writes the leading value, then the other properties by name, as Proxmox stores them. */
export function formatProperties(lead: string, properties: Properties): string {
  const parts = Object.entries(properties).map(([key, value]) => `${key}=${value}`);
  return [lead, ...parts.sort()].join(',');
}

export const parseList = (text = ''): string[] => text.split(/[,;\s]+/).filter(Boolean);

export const isOn = (flag: string | undefined): boolean => /^(1|on|yes|true)$/i.test(flag ?? '');

export const parseSize = (size: string): number => Math.ceil(parseFloat(size) * (UNITS[size.slice(-1)] ?? 1));

export function formatSize(bytes: number): string {
  const unit = Object.entries(UNITS).find(([, factor]) => bytes % factor === 0);
  return unit ? `${bytes / unit[1]}${unit[0]}` : String(bytes);
}
