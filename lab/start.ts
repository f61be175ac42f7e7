import { join } from 'node:path';
import { LabError } from './errors';
import { exec } from './index';
import { paths } from './paths';
import { type Argv, runInForeground, typeScript } from './processes';
import { say, withProgress } from './progress';
import { insideLab, labEnvironment } from './runtime/enter';
import { waitUntil } from './wait';

export function runInLab(argv: Argv, cwd?: string): Promise<number> {
  return runInForeground(insideLab(argv), { cwd, env: labEnvironment() });
}

/** Runs `pulumi up` on a stack of the running lab, and shows the cluster. */
export async function deploy(stack: string): Promise<void> {
  const pulumi = typeScript(join(__dirname, 'pulumi.ts'));
  if ((await runInLab([...pulumi, 'up', '--stack', stack, '--yes', '--skip-preview'])) !== 0) {
    throw new LabError('`pulumi up` failed. Run this again to carry on, or tear down with: npm run -s lab -- down');
  }

  await withProgress('Waiting for the nodes', () => waitUntil('every node is Ready', 300, nodesAreReady));
  await runInLab(['kubectl', 'get', 'nodes', '--output', 'wide']);
  say(`
The cluster can be reached only inside the lab (kubeconfig: ${paths.kubeconfigOf(stack)}).
  Use it       npm run -s lab -- exec kubectl get pods --all-namespaces
  Change it    npm run -s lab -- exec npm run -s pulumi -- up -s ${stack}
  Tear down    npm run -s lab -- down`);
}

async function nodesAreReady(): Promise<boolean> {
  const wait: Argv = ['kubectl', 'wait', 'nodes', '--all', '--for=condition=Ready', '--timeout=10s'];
  return !(await exec(wait, { reject: false, timeout: 30_000 })).failed;
}
