import * as proxmoxve from '@muhlba91/pulumi-proxmoxve';
import * as pulumi from '@pulumi/pulumi';
import * as semver from 'semver';
import type { z } from 'zod';
import { Unreachable } from '../core/http';
import { valueIfKnown } from '../core/outputs';
import type { InputsOf } from '../core/step';
import { messageOf } from '../core/wait';
import { type Problem, refuse } from '../settings/problems';
import { readSettings } from '../settings/read';
import { type ProxmoxAccess, ProxmoxApi, TOKEN_VARIABLE } from './api';
import type { ClaimInputs } from './claim';
import { describeStranger, type FoundVm, markOf, markText } from './ownership';
import { proxmoxSchema, type ProxmoxSettings, repeatedHosts } from './settings';
import { readSavedVms, remnantOf, type SavedVms } from './state';
import { Survey } from './survey';

export interface ProxmoxConnectionArgs extends z.input<typeof proxmoxSchema> {
  /** `user@realm!id=secret`. Default: the environment variable PROXMOX_VE_API_TOKEN. */
  readonly apiToken?: pulumi.Input<string>;
}

const SKIPPED_CHECKS = 'Skipped the live checks (Proxmox version, hosts, datastores, taken VMIDs, placement)';

/** A Proxmox cluster as templates and pools use it: its provider, its hosts, and one look at what it holds. */
export class ProxmoxConnection extends pulumi.ComponentResource {
  readonly settings: ProxmoxSettings;
  readonly provider: proxmoxve.Provider;
  /** @internal */
  readonly access: pulumi.Output<ProxmoxAccess>;
  /** @internal Undefined in a preview that can't reach Proxmox. */
  readonly survey: Promise<Survey | undefined>;
  private readonly lastClones = new Map<string, pulumi.Resource>();
  private saved?: Promise<SavedVms>;

  constructor(name: string, args: ProxmoxConnectionArgs, options?: pulumi.ComponentResourceOptions) {
    const { apiToken, ...plain } = args;
    const subject = `ProxmoxConnection "${name}"`;
    const settings = readSettings(subject, proxmoxSchema, plain, [repeatedHosts]);
    super('proxmox-eksd:index:ProxmoxConnection', name, {}, options);

    const { endpoint, insecure } = settings;
    const token = apiToken === undefined ? undefined : pulumi.secret(apiToken).apply((text) => text.trim());
    const hasToken = token !== undefined || Boolean(process.env[TOKEN_VARIABLE]);
    this.settings = settings;
    this.access = pulumi.secret({ key: name, endpoint, insecure, apiToken: token });
    this.survey = this.look(hasToken).then((survey) => {
      if (survey) refuse(subject, [...liveProblems(settings, survey)]);
      return survey;
    });
    const checked = this.survey.then((): pulumi.Resource[] => []);
    // Without a token the provider can't be configured, but an unknown one still lets the preview list everything.
    const providerToken = hasToken ? token : (pulumi.output(pulumi.unknown) as pulumi.Output<string>);
    this.provider = new proxmoxve.Provider(
      name,
      { endpoint, insecure, apiToken: providerToken },
      { parent: this, dependsOn: checked },
    );
    this.registerOutputs({});
  }

  /** @internal What every claim on `vmId` is told. */
  claimInputs(vmId: number | Promise<number>, found: Promise<FoundVm | undefined>): InputsOf<ClaimInputs> {
    const taken = Promise.all([this.survey, vmId]).then(([survey, id]) => survey?.vms.has(id));
    return { access: this.access, vmId, taken, remnant: this.remnant(found) };
  }

  /** @internal The description and options that tie a VM to its claim. */
  ownedBy(claim: pulumi.CustomResource, generation: string, found: Promise<FoundVm | undefined>): OwnedVm {
    const mark = pulumi.all([claim.id, found, this.remnant(found)]).apply(([id, vm, remnant]) => {
      if (vm && remnant !== 'unconfigured' && markOf(vm.config)?.claim !== id)
        throw new pulumi.RunError(describeStranger(vm));
      return markText({ claim: id, generation });
    });
    return {
      describe: ({ description }) => (description ? pulumi.interpolate`${description}\n\n${mark}` : mark),
      options: {
        provider: this.provider,
        deletedWith: claim,
        // A forced replacement is otherwise create-first, under a VMID that is still in use.
        deleteBeforeReplace: true,
      },
    };
  }

  /** @internal Clones onto one storage give up on its lock after 10 s, so each waits for the one before. */
  queueClone(storage: string, vm: pulumi.Resource): pulumi.Resource[] {
    const previous = this.lastClones.get(storage);
    this.lastClones.set(storage, vm);
    return previous ? [previous] : [];
  }

  private async remnant(found: Promise<FoundVm | undefined>): Promise<ClaimInputs['remnant']> {
    const vm = await found;
    return vm && remnantOf(vm, await (this.saved ??= readSavedVms()));
  }

  private async look(hasToken: boolean): Promise<Survey | undefined> {
    const preview = pulumi.runtime.isDryRun();
    const skip = (reason: string): undefined => void pulumi.log.warn(`${SKIPPED_CHECKS}: ${reason}`, this);
    if (preview && !hasToken) return skip(`neither proxmoxApiToken nor ${TOKEN_VARIABLE} is set`);
    const access = await valueIfKnown(this.access);
    if (!access) return skip('the API token is not known yet');
    try {
      return await Survey.take(new ProxmoxApi(access));
    } catch (error) {
      if (preview && error instanceof Unreachable) return skip(error.message);
      throw new pulumi.RunError(messageOf(error));
    }
  }
}

export interface OwnedVm {
  /** The VM's description, with the mark added. */
  describe(vm: proxmoxve.VmLegacyArgs): pulumi.Output<string>;
  readonly options: pulumi.CustomResourceOptions;
}

function* liveProblems({ hosts, datastore, sharedDatastore }: ProxmoxSettings, survey: Survey): Iterable<Problem> {
  if (semver.lt(semver.coerce(survey.version) ?? '0.0.0', '8.4.0')) {
    yield { path: 'endpoint', message: `runs Proxmox VE ${survey.version}; upgrade it to 8.4 or later` };
  }
  for (const host of hosts.filter((name) => !survey.hostNames.includes(name))) {
    yield { path: 'hosts', message: `Proxmox has no host "${host}"; it has ${survey.hostNames.join(', ')}` };
  }
  yield* survey.datastoreProblems('datastore', hosts, datastore, 'images');
  if (sharedDatastore && hosts.some((host) => !survey.isDown(host) && !survey.isShared(host, datastore))) {
    yield { path: 'sharedDatastore', message: `"${datastore}" is not shared; remove this key` };
  }
}
