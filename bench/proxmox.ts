import { PROXMOX_ADDRESSES, PROXMOX_PORT } from '../lab/addresses';
import { ProxmoxClient } from '../lab/proxmox/client';
import { type LoggedRequest, ProxmoxControl } from '../lab/proxmox/control';
import { readSecrets } from '../lab/runtime/record';

export const ENDPOINT = `https://${PROXMOX_ADDRESSES[0]}:${PROXMOX_PORT}`;

/** A client that calls the lab's Proxmox directly, without Pulumi. */
export class Proxmox {
  private readonly client = new ProxmoxClient({ endpoint: ENDPOINT, token: readSecrets().proxmoxToken });
  private readonly control = new ProxmoxControl(this.client);

  /** Makes a call, and waits for the task that it starts, if any. */
  async call({ method, path, params }: LoggedRequest): Promise<void> {
    const task = await this.client.request<string | null>(method, path, params);
    if (task) await this.client.awaitTask(task);
  }

  /** Returns the API calls that changed something since the last call of this method. */
  async takeWrites(): Promise<LoggedRequest[]> {
    const requests = await this.control.requests();
    await this.control.clearRequests();
    return requests.filter(({ method, status }) => method !== 'GET' && status === 200);
  }

  async deleteEverything(): Promise<void> {
    const send = (method: string, path: string): Promise<void> => this.call({ method, path, params: {} });
    for (const { node, vmid, config } of (await this.control.inventory()).vms) {
      if (!config.template) await send('POST', `/nodes/${node}/qemu/${vmid}/status/stop`);
      await send('DELETE', `/nodes/${node}/qemu/${vmid}`);
    }
    for (const { node, volid } of (await this.control.inventory()).volumes) {
      await send('DELETE', `/nodes/${node}/storage/${volid.split(':')[0]}/content/${encodeURIComponent(volid)}`);
    }
  }
}
