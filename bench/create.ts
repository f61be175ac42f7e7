import { preparePlaybook } from './ansible';
import { awaitRunningCluster, runFloor } from './floor';
import { Proxmox } from './proxmox';
import { record, type Work } from './recording';
import { ratioRow, type Report, Series } from './report';
import { Stack } from './stack';
import { profileTable, type Usage } from './usage';

const ADD_ALLOWANCE_SECONDS = 6;

/**
 * In each round Pulumi creates a cluster and adds a worker. Then the floor (floor.ts) and Ansible repeat the same work.
 */
export async function benchCreate(runs: number): Promise<Report> {
  const proxmox = new Proxmox();
  const [create, floor, ansible] = [new Series('Create'), new Series('Its floor'), new Series('Ansible')];
  const [add, addFloor] = [new Series('Add a worker'), new Series('Its floor')];
  const usages = { '3 + 3 `up`': [] as Usage[], 'No change': [] as Usage[], 'Add a worker': [] as Usage[] };

  async function recordedUp(stack: Stack, series: Series, into: Usage[]): Promise<Work> {
    await proxmox.takeWrites();
    into.push(await series.time(() => stack.up()));
    return record(await proxmox.takeWrites(), await stack.saved());
  }

  for (let round = 1; round <= runs; round++) {
    const stack = await Stack.clusterOnly();
    const creation = await recordedUp(stack, create, usages['3 + 3 `up`']);
    const size = creation.nodes.length;
    await awaitRunningCluster(creation, size);
    // An `up` with no change measures the fixed cost of any edit.
    usages['No change'].push(await stack.up());
    await stack.set({ 'pools.worker.count': 4 });
    const addition = await recordedUp(stack, add, usages['Add a worker']);
    await awaitRunningCluster(creation, size + 1);
    await stack.destroy();

    await floor.time(() => runFloor(creation, proxmox));
    await awaitRunningCluster(creation, size);
    await addFloor.time(() => runFloor(addition, proxmox));
    await awaitRunningCluster(creation, size + 1);
    await proxmox.deleteEverything();

    await ansible.time(preparePlaybook(creation, round));
    await awaitRunningCluster(creation, size);
    await proxmox.deleteEverything();
  }

  const extra = add.median - addFloor.median;
  const rows = [
    ratioRow('3 + 3 nodes, `up` to all Ready', create, 'The floor', floor, 1.1),
    ratioRow('The same', create, 'Ansible', ansible, 0.8),
    {
      measure: 'Add one worker to 3 + 3',
      ours: add.toString(),
      against: `Its floor: ${addFloor.toString()}`,
      result: `${extra < 0 ? '' : '+'}${extra.toFixed(1)} s`,
      target: `≤ +${ADD_ALLOWANCE_SECONDS} s`,
      isMet: extra <= ADD_ALLOWANCE_SECONDS,
    },
  ];
  return { rows, profile: profileTable(usages) };
}
