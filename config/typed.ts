// Components take their sections as they were typed, in which a key may have any letter case.

export const sameKey = (typed: string, key: string): boolean => typed.trim().toLowerCase() === key.toLowerCase();

export function typedValue(within: unknown, key: string): unknown {
  return Object.entries(within ?? {}).find(([typed]) => sameKey(typed, key))?.[1] ?? undefined;
}

/** Pulumi hands over a key with nothing after it as an empty string. */
export const isGiven = (value: unknown): boolean => (value ?? '') !== '';

export function withDefaults<T extends object>(section: unknown, defaults: Partial<T>): T {
  const given = Object.entries(section || {}).filter(([, value]) => isGiven(value));
  const missing = Object.entries(defaults).filter(([key]) => !given.some(([typed]) => sameKey(typed, key)));
  return Object.fromEntries([...missing, ...given]) as T;
}
