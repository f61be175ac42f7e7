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
// Clones onto one storage give up on its lock after 10 s.
const inTurn = pLimit(1);

export interface BuilderSpec {
  readonly name: string;
  readonly host: string;
  readonly vmId: number;
  readonly claim: string;
  readonly baseVmId: number;
  readonly address: string;
  readonly resourcePool?: string;
  /** Proxmox's own settings, which the builder has and the template does not. */
  readonly network: Readonly<Record<string, string>>;
  readonly bastion?: SshHop;
}

/** One attempt at a template. Its key and its mark are its own, so a killed run's leftover can't reach a later one. */
export class Builder {
  private readonly vm: ListedVm;
  private readonly attempt = `unsealed-${randomUUID()}`;
  private readonly key = utils.generateKeyPairSync('ecdsa', { bits: 256 });
  private readonly temporary: Readonly<Record<string, string>>;
  private login: SshLogin;

  constructor(
    private readonly api: ProxmoxApi,
    private readonly plan: BuilderSpec,
  ) {
    const { host, vmId, address, bastion, network } = plan;
    this.vm = { node: host, vmid: vmId, type: 'qemu', status: 'unknown' };
    this.login = { host: address, user: ACCOUNT, privateKey: this.key.private, bastion };
    this.temporary = { ...network, ciuser: ACCOUNT, sshkeys: encodeURIComponent(this.key.public), ciupgrade: '0' };
  }

  async boot(): Promise<void> {
    const { api, vm } = this;
    const { name, claim, baseVmId, resourcePool: pool } = this.plan;
    const description = ownershipTagText({ claim, generation: this.attempt });
    const clone = { newid: vm.vmid, full: 1, name, description, ...(pool && { pool }) };
    await inTurn(() => api.run('POST', `${vmPath({ ...vm, vmid: baseVmId })}/clone`, clone));
    const config = await this.assertOwn();
    if (needsScsiCloudInit(config) && config.ide2?.includes('cloudinit')) {
      await api.call('PUT', `${vmPath(vm)}/config`, { delete: 'ide2' });
      await api.call('PUT', `${vmPath(vm)}/config`, {
        [SCSI_CLOUD_INIT_SLOT]: `${datastoreOf(config.ide2)}:cloudinit`,
      });
    }
    await api.call('PUT', `${vmPath(vm)}/config`, this.temporary);
    await api.run('POST', `${vmPath(vm)}/status/start`);
    this.login = { ...this.login, hostKey: await verifiedHostKey(name, this.login, config) };
    await runScript(name, this.login, CONTACT, { MEMO: '' });
  }

  async run(step: Script, values: ScriptValues): Promise<void> {
    await runScript(this.plan.name, this.login, step, { ...values, ADDRESS: this.plan.address });
  }

  /** The only way to a template, and it goes through the script that seals. */
  async seal(generation: string): Promise<void> {
    const { api, vm } = this;
    await this.run(SEAL, { ACCOUNT });
    const { lock } = await this.assertOwn();
    if (lock) await awaitUnlocked(api, vm.vmid, lock);
    await shutDown(api, vm);
    const { digest = '' } = await this.assertOwn();
    const description = ownershipTagText({ claim: this.plan.claim, generation });
    await api.call('PUT', `${vmPath(vm)}/config`, { digest, description, delete: Object.keys(this.temporary).join() });
    await api.run('POST', `${vmPath(vm)}/template`);
  }

  /** Undefined if the VMID is free, or holds anything but this attempt. */
  async own(): Promise<ListedVm | undefined> {
    return this.assertOwn().then(
      () => this.vm,
      () => undefined,
    );
  }

  private async assertOwn(): Promise<VmConfig> {
    const config = await this.api.get<VmConfig>(`${vmPath(this.vm)}/config`);
    if (ownershipTagOf(config)?.generation !== this.attempt)
      throw new Error(`Another run has taken over VM ${this.vm.vmid}`);
    return config;
  }
}
