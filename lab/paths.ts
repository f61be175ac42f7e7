import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export const projectDir: string = resolve(__dirname, '..');

/** The build cache. Each folder in it is named after its inputs, so checkouts can share it. */
export const cacheDir: string = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'proxmox-eksd');

/** The folder with all state of the running lab. `lab down` deletes it. */
export const stateDir: string = join(
  process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'),
  'proxmox-eksd',
  'lab',
);

const inState = (...parts: string[]): string => join(stateDir, ...parts);

export const paths = {
  stateDir,
  record: inState('lab.json'),
  /** This file exists once the lab's servers answer. */
  listening: inState('listening'),
  /** This file exists once `lab up` has finished. */
  ready: inState('ready'),
  log: inState('lab.log'),
  bin: inState('bin'),
  caFile: inState('ca.crt'),
  serverCertificate: inState('server.crt'),
  serverKey: inState('server.key'),
  mirror: inState('mirror'),
  runc: inState('runc'),
  backend: inState('backend'),
  pulumiHome: inState('pulumi-home'),
  stacks: inState('stacks'),
  /** The kubeconfig of the stack that was brought up last. */
  kubeconfig: inState('kubeconfig'),
  kubeconfigOf: (stack: string): string => inState(`kubeconfig-${stack}`),
  stackFile: (stack: string): string => inState('stacks', `Pulumi.${stack}.yaml`),
  guests: inState('guests'),
  guest: (vmId: number): string => inState('guests', String(vmId)),
} as const;
