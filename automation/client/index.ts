import { resolve } from 'node:path';
import type { ConfigMap } from '@pulumi/pulumi/automation';
import { inProject, secretKeyOf, secretsInVault, type StackConfig } from '../../config/tooling';
import { stepType } from '../../lib/contracts/names';
import { supportBundle, type SupportBundleOptions } from '../inspect/bundle';
import type { SupportBundle } from '../inspect/bundle/result';
import type { Plan } from '../plan';
import type { CallOptions } from '../progress';
import { type Change, StackFile } from '../stack-file';
import { sectionsOf } from '../stack-file/config';
import * as edits from '../stack-file/edits';
import { withFileLock } from '../stack-file/lock';
import { type Backup, type BackupOptions, backUp } from './backup';
import { type Engine, engineOf } from './engine';
import { ConfigError, notDeployed, NotDeployedError } from './errors';
import { logIn, type Login, type LoginRequest } from './login';
import { readProject, stackFileOf } from './project';
import { findReleases, type Releases } from './releases';
import { renewKubeconfig } from './renew-kubeconfig';
import { type CommitPoint, type PreviewOptions, Run, type RunOptions, type RunResult } from './run';

export interface StackNode {
  readonly name: string;
  readonly address: string;
  readonly role: 'control-plane' | 'worker';
  readonly pool: string;
  readonly vmId: number;
  /** The Proxmox host that runs the VM. */
  readonly zone: string;
}

/** The stack's sections decide which outputs it has. A stack that was never applied has none. */
export interface StackOutputs {
  readonly kubeconfig?: string;
  readonly oidcKubeconfig?: string;
  readonly apiEndpoint?: string;
  readonly nodes?: readonly StackNode[];
  readonly sshPrivateKey?: string;
  readonly ansibleInventory?: string;
  readonly amqpUrl?: string;
  readonly [other: string]: unknown;
}

export interface KubeconfigOptions extends Partial<LoginRequest>, CallOptions {
  readonly oidc?: boolean;
}

type Decrypted = Record<string, ConfigMap[string] & { readonly objectValue?: unknown }>;

interface Draft {
  readonly file: StackFile;
  readonly edited: StackFile;
}

export interface StackClientOptions {
  /** Such as `prod` or `organization/proxmox-eksd/prod`. */
  readonly stack: string;
  /** Where Pulumi.yaml is. Default: the current directory. */
  readonly dir?: string;
  /** Variables for Pulumi and the program, such as the backend and the passphrase. They override this process's. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** The path of Pulumi's CLI. Default: `pulumi`, on the PATH. */
  readonly pulumiCommand?: string;
}

// Until this step has succeeded, a restore has only fetched its snapshot. The next steps stop the control planes.
const startsRestore: CommitPoint = ({ resOutputsEvent }) =>
  resOutputsEvent?.metadata.type === stepType('RestoreStart') && Boolean(resOutputsEvent.metadata.new);

/** One stack of a project on disk. It changes nothing in this process, so any number can work at once. */
export class StackClient {
  readonly stack: string;
  readonly dir: string;
  readonly pulumiCommand: string;
  readonly #options: StackClientOptions;

  constructor(options: StackClientOptions) {
    this.stack = options.stack;
    this.dir = resolve(options.dir ?? '.');
    this.pulumiCommand = options.pulumiCommand ?? 'pulumi';
    this.#options = options;
  }

  /** The environment that Pulumi gets. */
  get env(): NodeJS.ProcessEnv {
    // Unless it skips the pre-install, Pulumi would download the plugin of every SDK that is installed.
    const defaults = { PULUMI_OPTION_SKIP_PLUGIN_PRE_INSTALL: 'true', PULUMI_SKIP_UPDATE_CHECK: 'true' };
    // Pulumi runs in the project's directory, and hands PWD to the proxmoxve plugin as the place of Proxmox's CA.
    return { ...defaults, ...process.env, PWD: this.dir, ...this.#options.env };
  }

  /** Reads and checks the stack file. It runs Pulumi only if a section holds a `secure:` value. */
  async settings(options: CallOptions = {}): Promise<StackConfig> {
    return this.check(this.file(), options);
  }

  /** The decrypted values of the stack's secret keys. */
  async secrets(options: CallOptions = {}): Promise<Record<string, string>> {
    const config = await this.decrypt(this.file(), options);
    const entries = Object.entries(config).map(([key, { value }]) => [secretKeyOf(key), value]);
    return Object.fromEntries(entries.filter(([key]) => key)) as Record<string, string>;
  }

  /** The stack's outputs, including the secret ones unless `showSecrets` is false. */
  async outputs({ signal, showSecrets = true }: CallOptions & { showSecrets?: boolean } = {}): Promise<StackOutputs> {
    readProject(this.dir);
    return this.engine.query(['stack', 'output', ...(showSecrets ? ['--show-secrets'] : [])], signal);
  }

  /** The admin's kubeconfig. With `user`, it is that of a new `login`, and with `oidc`, the one for kubelogin. */
  async kubeconfig(options: KubeconfigOptions = {}): Promise<string> {
    const { user, ttl, oidc } = options;
    const refusal = (path: string, message: string): Error => new ConfigError('The request', [{ path, message }]);
    if (oidc && user !== undefined) throw refusal('oidc', 'is given beside a user; leave out one of them');
    if (user !== undefined) return (await this.login({ ...options, user })).kubeconfig;
    if (ttl !== undefined) throw refusal('ttl', 'applies only to an entry of `access`; also name the user');
    if (!oidc) return this.output('kubeconfig', options);
    const { oidcKubeconfig } = await this.outputs(options);
    if (oidcKubeconfig) return oidcKubeconfig;
    throw new NotDeployedError(`The stack ${this.stack} has no OIDC login; set cluster.oidc, and run \`up\`.`);
  }

  /** Makes an expiring login for an entry of `access`. It changes neither the stack nor earlier logins. */
  async login(options: LoginRequest & CallOptions): Promise<Login> {
    readProject(this.dir);
    return logIn(this.stack, this.engine, options);
  }

  /** An Ansible inventory, in YAML. */
  inventory(options?: CallOptions): Promise<string> {
    return this.output('ansibleInventory', options);
  }

  /** What `up` would do. If the preview fails, the error's `plan` holds what was found until then. */
  async preview(options: PreviewOptions = {}): Promise<Plan> {
    const file = await this.checkedFile(options);
    return (await this.prepare(file, options)).preview('up', this.file());
  }

  async up(options: RunOptions = {}): Promise<RunResult> {
    const file = await this.checkedFile(options);
    return this.locked(async () => (await this.prepare(file, options)).apply('up', this.file()));
  }

  refresh(options: RunOptions = {}): Promise<RunResult> {
    return this.fromState('refresh', options);
  }

  /** Works from the state, so a mistake in the settings doesn't hold it up. */
  destroy(options: RunOptions = {}): Promise<RunResult> {
    return this.fromState('destroy', options);
  }

  /** Gives the pool `count` nodes. The nodes with the highest numbers are removed first. */
  scale(pool: string, count: number, options: RunOptions = {}): Promise<RunResult> {
    return this.edit((settings) => edits.scale(settings, pool, count), options);
  }

  addNode(pool: string, node: edits.NewNode = {}, options: RunOptions = {}): Promise<RunResult> {
    return this.edit((settings) => edits.addNode(settings, pool, node), options);
  }

  /** Deletes the node's VM with its disks, and joins a new one under the same name. */
  replaceNode(node: string, options: RunOptions = {}): Promise<RunResult> {
    return this.edit((settings) => edits.replaceNode(settings, node), options);
  }

  /** Updates the packages of a pool's nodes, or of all nodes, and drains and restarts in turn those that need it. */
  patch(pool?: string, options: RunOptions = {}): Promise<RunResult> {
    return this.edit((settings) => edits.patch(settings, pool), options);
  }

  upgrade(release: string, options: RunOptions = {}): Promise<RunResult> {
    return this.edit((settings) => edits.upgrade(settings, release), options);
  }

  /** The present release, and those that it can be upgraded to. It changes nothing. */
  async releases(options: CallOptions = {}): Promise<Releases> {
    const file = this.file();
    return findReleases(this, this.engine, file, (draft) => this.check(draft, options), options);
  }

  /** Takes an etcd snapshot now. */
  async backup(options: BackupOptions = {}): Promise<Backup> {
    readProject(this.dir);
    return backUp(this.stack, this.engine, options);
  }

  /** Writes what someone needs in order to help, from whatever answers, without secrets. It takes no lock. */
  supportBundle(options: SupportBundleOptions): Promise<SupportBundle> {
    return supportBundle(this, options);
  }

  /** Sets `cluster.restore`, applies it, removes it and applies again. */
  async restore(snapshot: edits.Snapshot, options: RunOptions = {}): Promise<RunResult> {
    const setRestore = (value?: edits.Snapshot) => (settings: StackConfig) =>
      edits.setInCluster(settings, 'restore', value);
    const draft = await this.draft(setRestore(snapshot), options);
    return this.locked(async () => {
      const restored = await this.applyDraft(draft, options, startsRestore);
      // This run gets no signal. If the setting stayed in the state, a second restore of the snapshot would do nothing.
      const unstoppable = { onProgress: options.onProgress };
      const cleared = await this.applyDraft(await this.draft(setRestore(), unstoppable), unstoppable);
      const wasAdded = restored.edits.some(({ before }) => before === undefined);
      return { ...restored, edits: wasAdded ? [] : [...restored.edits, ...cleared.edits] };
    });
  }

  private file(): StackFile {
    return StackFile.read(this.dir, this.stack);
  }

  private async locked<T>(work: () => Promise<T>): Promise<T> {
    return withFileLock(stackFileOf(readProject(this.dir), this.stack), work);
  }

  private get engine(): Engine {
    return engineOf(this);
  }

  private async decrypt({ project }: StackFile, { signal }: CallOptions): Promise<Decrypted> {
    return sectionsOf(project, await this.engine.query(['config', '--show-secrets'], signal)) as Decrypted;
  }

  private async check(file: StackFile, options: CallOptions): Promise<StackConfig> {
    const config = file.needsDecrypting ? await this.decrypt(file, options) : {};
    const plain = Object.entries(config).map(([key, entry]) => [key, entry.objectValue ?? entry.value] as const);
    return file.check(Object.fromEntries(plain));
  }

  private async rancherTokenInVault(options: CallOptions): Promise<string | undefined> {
    const settings = await this.settings(options);
    if (!settings.vault || !settings.rancher) return undefined;
    const secrets = await this.secrets(options);
    return (await inProject(this.dir, () => secretsInVault(settings, secrets, this.env))).rancherToken;
  }

  /** A refresh or destroy runs no program, so it needs Vault's Rancher token in case the one in state has expired. */
  private async withCurrentToken(options: CallOptions): Promise<StackClient> {
    const token = await this.rancherTokenInVault(options).catch(() => undefined);
    return token
      ? new StackClient({ ...this.#options, dir: this.dir, env: { ...this.#options.env, RANCHER_TOKEN_KEY: token } })
      : this;
  }

  private fromState(operation: 'refresh' | 'destroy', options: RunOptions): Promise<RunResult> {
    return this.locked(async () => {
      await renewKubeconfig(this, options);
      return (await this.withCurrentToken(options)).run(options).apply(operation, this.file());
    });
  }

  private run(options: RunOptions): Run {
    return new Run(this.stack, this.engine, options);
  }

  private async checkedFile(options: CallOptions): Promise<StackFile> {
    const file = this.file();
    await this.check(file, options);
    return file;
  }

  private async prepare(file: StackFile, options: RunOptions): Promise<Run> {
    const run = this.run(options);
    await run.createIfAbsent(file);
    return run;
  }

  private async edit(changesFor: (settings: StackConfig) => Change[], options: RunOptions): Promise<RunResult> {
    const draft = await this.draft(changesFor, options);
    return this.locked(() => this.applyDraft(draft, options));
  }

  /** Needs no lock, since a run refuses a file that has changed since it was read. */
  private async draft(changesFor: (settings: StackConfig) => Change[], options: CallOptions): Promise<Draft> {
    const file = this.file();
    const changes = changesFor(await this.check(file, options));
    const edited = changes.reduce((soFar, change) => soFar.with(change), file);
    await this.check(edited, options);
    return { file, edited };
  }

  private async applyDraft({ file, edited }: Draft, options: RunOptions, commits?: CommitPoint): Promise<RunResult> {
    const run = this.run(options);
    await run.requireDeployed();
    return run.apply('up', file, edited, commits);
  }

  private async output(name: 'kubeconfig' | 'ansibleInventory', options?: CallOptions): Promise<string> {
    const value = (await this.outputs(options))[name];
    if (!value) throw notDeployed(this.stack, `output ${name}`);
    return value;
  }
}
