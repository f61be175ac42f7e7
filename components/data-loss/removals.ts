import { removedClusterLosses } from '../cluster/losses';
import { removedClaimLosses } from '../operator/losses';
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
    const claims = [...(await removedBrokerLosses(saved, guard)), ...removedClaimLosses(saved, guard)];
    const deletedClaims = claims.map(({ claim }) => claim);
    return [
      ...removedClusterLosses(saved, guard),
      ...removedDiskLosses(saved, guard),
      ...removedImportLosses(saved, guard),
      ...claims,
      ...(await removedDriverLosses(saved, guard, deletedClaims)),
    ];
  });
  await guard.cleared();
}
