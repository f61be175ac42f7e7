import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { API_PORT } from '../../components/clusters/shared/control-plane-client';
import { kubeconfig } from '../../components/clusters/shared/documents';
import type { CommonSettings } from '../../components/clusters/shared/settings';
import { tokenSecret } from '../../components/clusters/shared/steps/bootstrap-token';
import { paths } from '../../lab/paths';
import { run } from '../../lab/processes';
import { ENDPOINT } from '../proxmox';
import type { NodeWork, VmWork, Work } from '../recording';
import { RUN_TIMEOUT_MS } from '../stack';

// Marks text as literal. Ansible would otherwise read the braces in a script as a Jinja template.
const verbatim = (text: string): object => ({ __ansible_unsafe: text });

const callsOf = ({ calls }: VmWork): object[] =>
  calls.map(({ method, path, params }) => ({ method, path, form: verbatim(new URLSearchParams(params).toString()) }));

function nodeVariables(node: NodeWork): object {
  const { name, login, marks, token } = node;
  const scripts = Object.entries(node.scripts).map(
    ([step, { line, stdin }]) => [step, { line: verbatim(line), stdin: verbatim(stdin) }] as const,
  );
  const labels = { ...Object.fromEntries(marks.unwanted.map((key) => [key, null])), ...marks.labels };
  return {
    ansible_host: login.host,
    ansible_user: login.user,
    calls: callsOf(node),
    scripts: Object.fromEntries(scripts),
    token_secret: tokenSecret(name, token),
    marks: { metadata: { labels }, spec: { providerID: marks.providerId } },
  };
}

function inventoryOf({ templates, nodes }: Work, variables: object): object {
  const group = (isControlPlane: boolean): object => {
    const members = nodes.filter((node) => node.isControlPlane === isControlPlane);
    return { hosts: Object.fromEntries(members.map((node) => [node.name, nodeVariables(node)])) };
  };
  return {
    proxmox: { hosts: Object.fromEntries(templates.map((one) => [one.host, { calls: callsOf(one) }])) },
    nodes: { children: { control_plane: group(true), worker: group(false) }, vars: variables },
  };
}

/** Writes the files that the playbook needs, and returns a function that runs it. */
export function preparePlaybook(work: Work, round: number): () => Promise<string> {
  const folder = join(paths.stateDir, `ansible-${round}`);
  mkdirSync(folder);
  const write = (name: string, text: string): string => {
    writeFileSync(join(folder, name), text, { mode: 0o600 });
    return join(folder, name);
  };
  const variables = {
    ansible_ssh_private_key_file: write('key', work.nodes[0]?.login.privateKey ?? ''),
    ansible_ssh_common_args: `-o StrictHostKeyChecking=accept-new -o 'UserKnownHostsFile="${folder}/known_hosts"'`,
  };
  const inventory = write('inventory.json', JSON.stringify(inventoryOf(work, variables)));
  const { controlPlanes, api } = work.context;
  const env = {
    // The path of the lab's folder may be too long for a Unix socket.
    ANSIBLE_SSH_CONTROL_PATH_DIR: `~/.ansible/cp/${process.pid}-${round}`,
    KUBECONFIG: write(
      'kubeconfig',
      kubeconfig({ name: 'bench' } as CommonSettings, `https://${controlPlanes[0]}:${API_PORT}`, api),
    ),
    LC_ALL: 'C.UTF-8',
    PROXMOX_VE_ENDPOINT: ENDPOINT,
  };
  const options = { env, stdin: 'ignore', timeout: RUN_TIMEOUT_MS } as const;
  return () => run(['ansible-playbook', '--inventory', inventory, join(__dirname, 'playbook.yml')], options);
}
