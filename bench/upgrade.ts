import { DEFAULT_RELEASE } from '../lab/mirror/releases';
import { awaitRunningCluster, runFloor, runUpgradeFloor } from './floor';
import { Proxmox } from './proxmox';
import { record } from './recording';
import { ratioRow, type Report, Series } from './report';
import { Stack } from './stack';
import { profileTable, type Usage } from './usage';

const EARLIER_RELEASE = '1-33-9';

/** In each round Pulumi creates a cluster and upgrades it by a minor version. Then the floor does the same. */
export async function benchUpgrade(runs: number): Promise<Report> {
  const proxmox = new Proxmox();
  const [upgrade, floor] = [new Series('Upgrade'), new Series('Its floor')];
  const usages: Usage[] = [];

  for (let round = 1; round <= runs; round++) {
    const stack = await Stack.clusterOnly({ 'cluster.release': EARLIER_RELEASE });
    await proxmox.takeWrites();
    await stack.up();
    const calls = await proxmox.takeWrites();
    const creation = record(calls, await stack.saved());
    await awaitRunningCluster(creation, creation.nodes.length);
    await stack.set({ 'cluster.release': DEFAULT_RELEASE });
    usages.push(await upgrade.time(() => stack.up()));
    const upgraded = record(calls, await stack.saved());
    await stack.destroy();

    await runFloor(creation, proxmox);
    await awaitRunningCluster(creation, creation.nodes.length);
    await floor.time(() => runUpgradeFloor(upgraded));
    await proxmox.deleteEverything();
  }
  const rows = [ratioRow('An upgrade of 3 + 3 nodes', upgrade, 'Its floor', floor, 1.15)];
  return { rows, profile: profileTable({ 'An upgrade': usages }) };
}
