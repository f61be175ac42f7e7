import { type ConsentArgs, dataGuard } from '../lib/data-loss/guard';
import { removedClusterLosses } from './clusters/shared/losses';
import { removedDiskLosses } from './machines/vm-pool/losses';
import { removedChartLosses } from './workloads/chart/losses';
import { removedClaimLosses } from './workloads/operator/losses';
import { removedBrokerLosses } from './workloads/rabbitmq/losses';
import { removedImportLosses } from './workloads/rancher/losses';
import { removedDriverLosses } from './workloads/storage/losses';

/**
 * Makes the preview refuse the removal of a whole component that holds data. Call it after the last component: a saved
 * component that has not been constructed by then counts as removed.
 */
export async function refuseDataLoss({ allowDataLoss }: ConsentArgs = {}): Promise<void> {
  const guard = dataGuard();
  guard.allow('refuseDataLoss', allowDataLoss);
  guard.check(async (saved) => {
    const claims = [...(await removedBrokerLosses(saved, guard)), ...removedClaimLosses(saved, guard)];
    const charts = await removedChartLosses(saved, guard);
    const deletedClaims = [...claims, ...charts].flatMap(({ claim }) => claim ?? []);
    return [
      ...removedClusterLosses(saved, guard),
      ...removedDiskLosses(saved, guard),
      ...removedImportLosses(saved, guard),
      ...claims,
      ...charts,
      ...(await removedDriverLosses(saved, guard, deletedClaims)),
    ];
  });
  await guard.passed();
}
