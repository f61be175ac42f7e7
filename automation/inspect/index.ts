export { type Artifacts, type ArtifactsOptions, artifacts } from './artifacts';
export { type Diagnosis, doctor } from './doctor';
export { pinnedInventory } from './ssh';
export { type Status, status } from './status';
