// The import rules of CONTRIBUTING.md's folder map. Imports of types count too.
const PRODUCT = '^(index\\.ts|config|components|lib|automation)';
const GROUP = '(machines|clusters|workloads)';

const forbid = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-cycle', 'Move what both files need into a third one.', { path: PRODUCT }, { circular: true }),
    forbid(
      'groups-stay-apart',
      'Machines, clusters and workloads meet only in lib/contracts.',
      { path: `^components/${GROUP}/` },
      { path: '^components/', pathNot: '^components/$1/' },
    ),
    forbid(
      'distributions-stay-apart',
      'A distribution builds on clusters/shared, which knows neither of them.',
      { path: '^components/clusters/([^/]+)/' },
      { path: '^components/clusters/', pathNot: '^components/clusters/($1|shared)/' },
    ),
    forbid(
      'lib-is-the-bottom',
      'lib/ imports no other folder.',
      { path: '^lib/' },
      { path: PRODUCT, pathNot: '^lib/' },
    ),
    forbid(
      'components-take-arguments',
      'A component gets its settings as arguments, and knows neither the stack file nor the command line.',
      { path: '^components/' },
      { path: '^(index\\.ts|config|automation)' },
    ),
    forbid(
      'config-reads-only-settings',
      "config/ uses the components' schemas and rules, and never a component itself.",
      { path: '^config/' },
      { path: '^(index\\.ts|components)', pathNot: '/(settings|rules|section|list)\\.ts$' },
    ),
    forbid(
      'program-needs-no-automation',
      'Plain `pulumi up` must be safe, so the program uses nothing of the command line.',
      { path: '^(index\\.ts|config)' },
      { path: '^automation/' },
    ),
    forbid(
      'automation-only-inspects',
      "automation/ reaches the components through each group's inspect.ts.",
      { path: '^automation/' },
      { path: '^(index\\.ts|components)', pathNot: `^components/${GROUP}/inspect\\.ts$` },
    ),
    forbid(
      'plan-knows-only-contracts',
      'All that the plan knows of the components is in lib/contracts.',
      { path: '^automation/plan/' },
      { path: '^(config|components|lib)/', pathNot: '^lib/contracts/' },
    ),
    forbid(
      'product-does-not-know-the-lab',
      'The lab gets its way through settings that any site could use.',
      { path: PRODUCT },
      { path: '^(lab|bench|scripts|test)/' },
    ),
  ],
  options: {
    tsPreCompilationDeps: true,
    exclude: 'node_modules',
    moduleSystems: ['es6', 'cjs'],
  },
};
