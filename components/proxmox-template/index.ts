import * as proxmoxve from '@muhlba91/pulumi-proxmoxve';
import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { Step } from '../core/step';
import type { Transform } from '../core/transform';
import { caFileRule, type Mirrors, mirrorsSchema } from '../mirrors/settings';
import type { ProxmoxConnection } from '../proxmox';
import { vmClaim } from '../proxmox/claim';
import { commonHardware, disk, ROOT_DISK } from '../proxmox/hardware';
import { readSettings } from '../settings/read';
import { resolveImage, storeImage } from './image';
import {
  existingProblems,
  existingTemplates,
  imageDatastoreProblems,
  sourceOn,
  takenVmIds,
  templateName,
  templateVmIds,
} from './lookup';
import { imageRule, templateHosts, templateSchema, type TemplateSettings, vmIdRule } from './settings';

const argsSchema = templateSchema.extend({ mirrors: mirrorsSchema.prefault({}) });

export interface ProxmoxTemplateArgs extends z.input<typeof argsSchema> {
  readonly proxmox: ProxmoxConnection;
  readonly transform?: { readonly vm?: Transform<proxmoxve.VmLegacyArgs> };
}

export interface CloneSource {
  readonly vmId: number;
  readonly host: string;
}

/** A cloud-init template on each host, made from a cloud image with an API token alone; or one that is already there. */
export class ProxmoxTemplate extends pulumi.ComponentResource {
  readonly proxmox: ProxmoxConnection;
  /** By host. Empty for an existing template. */
  readonly vms = new Map<string, proxmoxve.VmLegacy>();
  /** No clone's disk can be smaller. Undefined for an existing template. */
  readonly diskGiB?: number;
  private readonly sources: Promise<readonly CloneSource[]>;

  constructor(name: string, args: ProxmoxTemplateArgs, options?: pulumi.ComponentResourceOptions) {
    const { proxmox, transform, ...plain } = args;
    const subject = `ProxmoxTemplate "${name}"`;
    const { mirrors, ...settings } = readSettings(subject, argsSchema, plain, [
      imageRule,
      caFileRule,
      (parsed) => vmIdRule(parsed, proxmox.settings),
    ]);
    super('proxmox-eksd:index:ProxmoxTemplate', name, {}, options);

    this.proxmox = proxmox;
    const { existing } = settings;
    if (existing) {
      proxmox.vet(subject, (survey) => existingProblems(existing, survey));
      this.sources = proxmox.survey.then((survey) =>
        existingTemplates(existing, survey).map(({ vmid, node }) => ({ vmId: vmid, host: node })),
      );
    } else {
      this.diskGiB = settings.disk;
      this.sources = this.allocate(subject, settings.vmId);
      this.build(name, settings, mirrors, transform?.vm);
    }
    this.registerOutputs({ sources: this.sources });
  }

  /** What to clone for a VM on `host`. Undefined if only Proxmox could say, and the preview can't reach it. */
  async sourceFor(host: string): Promise<CloneSource | undefined> {
    return sourceOn(host, await this.sources);
  }

  private async allocate(subject: string, firstVmId: number): Promise<CloneSource[]> {
    const { proxmox } = this;
    const hosts = templateHosts(proxmox.settings);
    const vmIds = proxmox.survey.then((survey) => templateVmIds(firstVmId, hosts, [...(survey?.vms.values() ?? [])]));
    proxmox.vet(subject, async (survey) => [
      ...imageDatastoreProblems(proxmox.settings, survey),
      ...(await takenVmIds([...(await vmIds).values()], survey)),
    ]);
    return [...(await vmIds)].map(([host, vmId]) => ({ host, vmId }));
  }

  private build(
    name: string,
    settings: TemplateSettings,
    mirrors: Mirrors,
    transform?: Transform<proxmoxve.VmLegacyArgs>,
  ): void {
    const { proxmox } = this;
    const { datastore, imageDatastore } = proxmox.settings;
    const image = resolveImage(name, settings, mirrors, this);
    for (const host of templateHosts(proxmox.settings)) {
      const childName = `${name}-${host}`;
      const vmId = this.sourceFor(host).then((source) => source?.vmId ?? settings.vmId);
      const claim = new Step(vmClaim, childName, proxmox.claimInputs(vmId), {
        parent: this,
        dependsOn: proxmox.cleared(),
      });
      const destination = { nodeName: host, datastoreId: imageDatastore, vmId };
      const fileOptions = { parent: this, provider: proxmox.provider, dependsOn: claim };
      const importFrom = storeImage(childName, image, destination, fileOptions);
      const owned = proxmox.ownedBy(claim, '0');

      const vm: proxmoxve.VmLegacyArgs = {
        ...commonHardware(),
        ...firmware(settings.firmware, datastore),
        name: templateName(settings.vmId, host),
        nodeName: host,
        vmId,
        template: true,
        started: false,
        onBoot: false,
        cpu: { cores: 2, type: 'x86-64-v2-AES' },
        memory: { dedicated: 2048 },
        disks: [{ ...disk(ROOT_DISK, datastore, settings.disk), importFrom }],
        initialization: { datastoreId: datastore },
      };
      const options = pulumi.mergeOptions(owned.options, {
        parent: this,
        // The provider reads back no speed limits, but injects zeros.
        ignoreChanges: ['disks[0].speed'],
        // A changed `importFrom` does nothing to a disk that exists, and a template's disk can't be changed.
        replacementTrigger: pulumi.interpolate`${importFrom} ${settings.firmware} ${datastore} ${settings.disk}`,
      });
      transform?.(vm, options, childName);
      this.vms.set(host, new proxmoxve.VmLegacy(childName, { ...vm, description: owned.describe(vm) }, options));
    }
  }
}

function firmware(kind: TemplateSettings['firmware'], datastoreId: string): Partial<proxmoxve.VmLegacyArgs> {
  if (kind === 'seabios') return {};
  return { bios: 'ovmf', machine: 'q35', efiDisk: { datastoreId, type: '4m', preEnrolledKeys: false } };
}
