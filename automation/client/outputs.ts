export interface StackNode {
  readonly name: string;
  readonly address: string;
  readonly role: 'control-plane' | 'worker';
  readonly pool: string;
  readonly vmId: number;
  /** Its Proxmox host. */
  readonly zone: string;
}

/** Which are there depends on the stack's sections. A stack that was never applied has none. */
export interface StackOutputs {
  readonly kubeconfig?: string;
  readonly apiEndpoint?: string;
  readonly nodes?: readonly StackNode[];
  readonly sshPrivateKey?: string;
  readonly ansibleInventory?: string;
  readonly amqpUrl?: string;
  readonly [other: string]: unknown;
}
