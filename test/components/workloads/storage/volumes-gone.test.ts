import { volumesBeingDeleted } from '../../../../components/workloads/storage/volumes-gone';

test('a destroy waits only for the volumes that are about to be deleted', () => {
  const volume = (name: string, spec = {}) => ({
    metadata: { name },
    spec: { storageClassName: 'ours', persistentVolumeReclaimPolicy: 'Delete', claimRef: { uid: name }, ...spec },
  });
  const volumes = [
    ...['released', 'releasing', 'held'].map((name) => volume(name)),
    volume('retained', { persistentVolumeReclaimPolicy: 'Retain' }),
    volume('foreign', { storageClassName: 'theirs' }),
    volume('unclaimed', { claimRef: undefined }),
  ];
  const claims = [{ metadata: { uid: 'held' } }, { metadata: { uid: 'releasing', deletionTimestamp: 'now' } }];
  expect(volumesBeingDeleted('ours', volumes, claims)).toEqual(['released', 'releasing']);
});
