import { removedClusterLosses } from '../cluster/losses';
import { removedBrokerLosses } from '../rabbitmq/losses';
import { removedImportLosses } from '../rancher/losses';
import { removedDriverLosses } from '../storage/losses';
import { removedDiskLosses } from '../vm-pool/losses';
import { type ConsentArgs, dataGuard } from './guard';

/**
 * Makes the preview refuse the removal of a whole component that holds data. Call it after the last component, since
 * it takes whatever has not been constructed by then as removed.
 */
export async function refuseDataLoss({ allowDataLoss }: ConsentArgs = {}): Promise<void> {
  const guard = dataGuard();
  guard.allow('refuseDataLoss', allowDataLoss);
  guard.check(async (saved) => {
    const brokers = await removedBrokerLosses(saved, guard);
    const deletedClaims = brokers.map(({ claim }) => claim);
    return [
      ...removedClusterLosses(saved, guard),
      ...removedDiskLosses(saved, guard),
      ...removedImportLosses(saved, guard),
      ...brokers,
      ...(await removedDriverLosses(saved, guard, deletedClaims)),
    ];
  });
  await guard.cleared();
}
