import { delimiter } from 'node:path';
import { pathToFileURL } from 'node:url';
import { LabError } from '../errors';
import { paths } from '../paths';
import type { Argv } from '../processes';
import { CALLER_VARIABLE, TRUST_VARIABLES } from './outside';
import { readSecrets, RUN_VARIABLE, runningLab } from './record';

/** Enters only the lab's network, so files, process IDs and signals work as they do outside. */
export function insideLab(argv: Argv): Argv {
  return ['nsenter', `--target=${runningLab().pid}`, '--net', '--', ...argv];
}

export function insideGuest(vmId: number, argv: Argv): Argv {
  const { pid, hypervisor } = runningLab();
  if (hypervisor === 'qemu') throw new LabError('A real VM can be entered only over SSH: use `proxmox-eksd ssh`.');
  const namespaces = `/proc/${pid}/ns`;
  const enter = [`--pid=${namespaces}/pid_for_children`, `--mount=${namespaces}/mnt`];
  return ['nsenter', ...enter, 'runc', '--root', paths.runc, 'exec', String(vmId), ...argv];
}

/** Returns the variables that a command in the lab gets in addition to its caller's environment. */
export function labEnvironment(): NodeJS.ProcessEnv {
  const { runId } = runningLab();
  const { passphrase, proxmoxToken, rancherToken } = readSecrets();
  return {
    ...Object.fromEntries(TRUST_VARIABLES.map((name) => [name, paths.caFile])),
    [RUN_VARIABLE]: runId,
    [CALLER_VARIABLE]: process.env[CALLER_VARIABLE] ?? String(process.pid),
    PATH: [paths.bin, process.env.PATH].join(delimiter),
    KUBECONFIG: paths.kubeconfig,
    KUBECACHEDIR: `${paths.kubeconfig}.cache`,
    PULUMI_BACKEND_URL: pathToFileURL(paths.backend).href,
    PULUMI_CONFIG_PASSPHRASE: passphrase,
    PROXMOX_VE_API_TOKEN: proxmoxToken,
    RANCHER_TOKEN_KEY: rancherToken,
  };
}
