// Feature gates, and the other lists of names that a program checks against its own.
import type { Problem } from '../../../../lib/schema/problems';
import type { Options } from './options';
import { entriesOf, isInTable, nameFault, type Section, typeOf } from './table';
import { bool, type Check, isTrue, oneOf, splitPair } from './values';

export const known =
  (section: Section, what: string, minor: number): Check =>
  (name) => {
    const fault = nameFault(section, name, minor, what);
    if (name === '') return 'has a comma with no name after it; remove that comma';
    if (fault && name !== name.trim()) return `has a space beside ${name.trim()}; separate the names by commas alone`;
    return fault && `${name} ${fault}`;
  };

export const cipherSuite = (minor: number): Check => known('cipherSuite', 'a cipher suite', minor);
export const tlsVersion = oneOf('', 'VersionTLS10', 'VersionTLS11', 'VersionTLS12', 'VersionTLS13');
export const logFormat = oneOf('text', 'json');

/** The feature gates that one option sets. */
export class Gates {
  private readonly given: ReadonlyMap<string, string>;

  constructor(
    private readonly options: Options,
    private readonly option: string,
    private readonly section: 'gate' | 'etcdGate' = 'gate',
  ) {
    this.given = new Map(options.items(option).map((item) => splitPair(item.replace(/^\s*(kube)?:/, ''))));
  }

  /** True only if it is certain that the gate is off. */
  isOff(name: string): boolean {
    if (this.given.has(name)) return !isTrue(this.given.get(name));
    const hasUsualDefaults = isInTable(this.options.minor) && !this.given.has('AllAlpha') && !this.given.has('AllBeta');
    return hasUsualDefaults && /off$/.test(typeOf(this.section, name, this.options.minor) ?? '');
  }

  *problems(): Iterable<Problem> {
    const { minor } = this.options;
    for (const [name, value] of this.given) {
      const message = known(this.section, 'a feature gate', minor)(name) ?? this.valueFault(name, value);
      if (message) yield this.options.problem(this.option, message);
    }
  }

  private valueFault(name: string, value: string): string | undefined {
    if (bool(value)) return `${name} must be set to true or false, as in ${name}=true`;
    const { minor } = this.options;
    const isLocked = typeOf(this.section, name, minor) === (isTrue(value) ? 'locked-off' : 'locked-on');
    // A gate can be open in the version that the program emulates.
    if (!isLocked || this.options.isGiven('emulated-version')) return undefined;
    return `${name} is locked to ${!isTrue(value)} in Kubernetes 1.${minor}; remove it`;
  }

  /** From Kubernetes 1.35 on, a gate can't be on without those that it builds on. */
  *dependencyProblems(): Iterable<Problem> {
    const { minor } = this.options;
    if (this.given.size === 0 || !isInTable(minor) || this.options.isGiven('emulated-version')) return;
    for (const { name, type: needed } of entriesOf('gateNeeds', minor)) {
      const isOn = this.given.has(name) ? !this.isOff(name) : this.isOnByDefault(name);
      if (!isOn || !this.isOff(needed) || typeOf('gate', needed, minor) === 'locked-on') continue;
      const remedy = this.given.has(needed) ? `set ${name}=false too` : `set ${needed}=true too`;
      yield this.options.problem(this.option, `${name} is on, and needs ${needed}, which is off; ${remedy}`);
    }
  }

  private isOnByDefault(name: string): boolean {
    return !this.given.has('AllBeta') && /on$/.test(typeOf('gate', name, this.options.minor) ?? '');
  }
}
