/**
 * A host for each member. `settled` holds the host of each member that has one already, and undefined for the rest,
 * which go in turn to the host with the fewest members.
 */
export function place(settled: readonly (string | undefined)[], hosts: readonly string[]): string[] {
  const loads = hosts.map((host) => settled.filter((other) => other === host).length);
  return settled.map((host) => {
    if (host !== undefined) return host;
    const emptiest = loads.indexOf(Math.min(...loads));
    loads[emptiest] = (loads[emptiest] ?? 0) + 1;
    return hosts[emptiest] as string;
  });
}

export interface Crowding {
  readonly host: string;
  readonly members: number;
}

/** The host whose loss would take a majority, if a spread over `hostCount` hosts could do better. */
export function crowding(placed: readonly string[], hostCount: number): Crowding | undefined {
  const most = Math.max(Math.floor(placed.length / 2), Math.ceil(placed.length / hostCount));
  return [...new Set(placed)]
    .map((host) => ({ host, members: placed.filter((other) => other === host).length }))
    .find(({ members }) => members > most);
}
