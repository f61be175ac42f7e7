import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { utils } from 'ssh2';
import { type ListedVm, type ProxmoxApi, type VmConfig, vmPath } from '../../../lib/proxmox/api';
import { datastoreOf, needsScsiCloudInit, SCSI_CLOUD_INIT_SLOT } from '../../../lib/proxmox/hardware';
import { verifiedHostKey } from '../../../lib/proxmox/host-key';
import { awaitUnlocked, ownershipTagOf, ownershipTagText, shutDown } from '../../../lib/proxmox/ownership';
import type { SshHop, SshLogin } from '../../../lib/ssh/connection';
import { CONTACT } from '../../../lib/ssh/remote-step';
import { type Script, script, type ScriptValues } from '../../../lib/ssh/script';
import { runScript } from '../../../lib/ssh/session';

const ACCOUNT = 'eksd-builder';
const SEAL = script(__dirname, 'seal', 300);
// Proxmox fails a clone that has waited 10 s for the datastore's lock.
const oneAtATime = pLimit(1);

export interface BuilderSpec {
  readonly name: string;
  readonly host: string;
  readonly vmId: number;
  /** The ID of the reservation of `vmId`. */
  readonly claim: string;
  readonly baseVmId: number;
  readonly address: string;
  readonly resourcePool?: string;
  /** The builder's network, as keys of Proxmox's VM configuration. They are removed before it becomes a template. */
  readonly network: Readonly<Record<string, string>>;
  readonly bastion?: SshHop;
}

/**
 * A temporary VM that is cloned from a thin template, customized over SSH, and converted into a thick template. Each
 * builder has its own SSH key and ownership tag, so a killed run that is still working can't touch a later run's
 * builder.
 */
export class Builder {
  private readonly vm: ListedVm;
  private readonly attempt = `unsealed-${randomUUID()}`;
  private readonly key = utils.generateKeyPairSync('ecdsa', { bits: 256 });
  private readonly temporaryConfig: Readonly<Record<string, string>>;
  private login: SshLogin;

  constructor(
    private readonly api: ProxmoxApi,
    private readonly spec: BuilderSpec,
  ) {
    const { host, vmId, address, bastion, network } = spec;
    this.vm = { node: host, vmid: vmId, type: 'qemu', status: 'unknown' };
    this.login = { host: address, user: ACCOUNT, privateKey: this.key.private, bastion };
    this.temporaryConfig = {
      ...network,
      ciuser: ACCOUNT,
      sshkeys: encodeURIComponent(this.key.public),
      ciupgrade: '0',
    };
  }

  async boot(): Promise<void> {
    const { api, vm } = this;
    const { name, claim, baseVmId, resourcePool: pool } = this.spec;
    const description = ownershipTagText({ claim, generation: this.attempt });
    const clone = { newid: vm.vmid, full: 1, name, description, ...(pool && { pool }) };
    await oneAtATime(() => api.run('POST', `${vmPath({ ...vm, vmid: baseVmId })}/clone`, clone));
    const config = await this.readOwnConfig();
    if (needsScsiCloudInit(config) && config.ide2?.includes('cloudinit')) {
      await api.call('PUT', `${vmPath(vm)}/config`, { delete: 'ide2' });
      await api.call('PUT', `${vmPath(vm)}/config`, {
        [SCSI_CLOUD_INIT_SLOT]: `${datastoreOf(config.ide2)}:cloudinit`,
      });
    }
    await api.call('PUT', `${vmPath(vm)}/config`, this.temporaryConfig);
    await api.run('POST', `${vmPath(vm)}/status/start`);
    this.login = { ...this.login, hostKey: await verifiedHostKey(name, this.login, config) };
    await runScript(name, this.login, CONTACT, { MEMO: '' });
  }

  async run(step: Script, values: ScriptValues): Promise<void> {
    await runScript(this.spec.name, this.login, step, { ...values, ADDRESS: this.spec.address });
  }

  /** Removes the builder's identity and account from the guest, then converts the VM into a template. */
  async seal(generation: string): Promise<void> {
    const { api, vm } = this;
    await this.run(SEAL, { ACCOUNT });
    const { lock } = await this.readOwnConfig();
    if (lock) await awaitUnlocked(api, vm.vmid, lock);
    await shutDown(api, vm);
    const { digest = '' } = await this.readOwnConfig();
    const description = ownershipTagText({ claim: this.spec.claim, generation });
    await api.call('PUT', `${vmPath(vm)}/config`, {
      digest,
      description,
      delete: Object.keys(this.temporaryConfig).join(),
    });
    await api.run('POST', `${vmPath(vm)}/template`);
  }

  /** Tells whether the VMID still holds this builder, and not another run's. */
  async exists(): Promise<boolean> {
    return this.readOwnConfig().then(
      () => true,
      () => false,
    );
  }

  private async readOwnConfig(): Promise<VmConfig> {
    const config = await this.api.get<VmConfig>(`${vmPath(this.vm)}/config`);
    if (ownershipTagOf(config)?.generation !== this.attempt)
      throw new Error(`Another run has taken over VM ${this.vm.vmid}; wait for that run to finish, then run again`);
    return config;
  }
}
