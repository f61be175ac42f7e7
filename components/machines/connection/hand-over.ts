import * as pulumi from '@pulumi/pulumi';
import type { ProxmoxAccess } from '../../../lib/proxmox/api';
import { savedStack } from '../../../lib/pulumi/outputs';
import { withLateProvider } from '../../../lib/pulumi/unofficial/late-options';
import { providerLoader } from '../../../lib/pulumi/unofficial/provider-loader';
import { FROZEN, type FrozenInputs } from './frozen';

const DYNAMIC_PACKAGE = 'pulumi-nodejs';

class DynamicProvider extends pulumi.ProviderResource {}

/** Hands a connection's resources to the provider of frozen.ts, which only a stack that has needed it declares. */
export class HandOver {
  #provider?: pulumi.ProviderResource;

  constructor(
    private readonly name: string,
    private readonly access: pulumi.Output<ProxmoxAccess>,
    private readonly parent: pulumi.Resource,
  ) {}

  /** The resources of a run that has moved a VM still name the provider, so removing it would take another run. */
  async keepProvider(): Promise<void> {
    if ((await savedStack()).byName(DYNAMIC_PACKAGE).has(this.name)) this.provider();
  }

  /** If `host` resolves to a name, the resource is left as it is in this run, and its state names that host. */
  options(options: pulumi.CustomResourceOptions, host: Promise<string | undefined>): pulumi.CustomResourceOptions {
    const inputs: Record<keyof FrozenInputs, unknown> = {
      __provider: host.then((known) => known && providerLoader(FROZEN)),
      __frozenAt: host,
      __access: host.then((known) => known && pulumi.secret(pulumi.jsonStringify(this.access))),
    };
    const provider = host.then((known) => (known ? this.provider() : undefined));
    return withLateProvider(options, provider, inputs);
  }

  private provider(): pulumi.ProviderResource {
    return (this.#provider ??= new DynamicProvider(DYNAMIC_PACKAGE, this.name, {}, { parent: this.parent }));
  }
}
